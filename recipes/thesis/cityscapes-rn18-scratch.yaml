# 70.4 mIoU on Cityscapes val without ImageNet weights.
extends: cityscapes-rn18.yaml
name: cityscapes-rn18-scratch
network: {pretrained: false}
schedule: {epochs: 450, encoder_factor: 1}
