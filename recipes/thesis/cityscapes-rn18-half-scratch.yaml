# 65.3 mIoU on Cityscapes val without ImageNet weights.
extends: cityscapes-rn18-half.yaml
name: cityscapes-rn18-half-scratch
network: {pretrained: false}
schedule: {epochs: 450, encoder_factor: 1}
