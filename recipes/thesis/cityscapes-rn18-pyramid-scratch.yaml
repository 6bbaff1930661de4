# 72.2 mIoU on Cityscapes val without ImageNet weights.
extends: cityscapes-rn18-pyramid.yaml
name: cityscapes-rn18-pyramid-scratch
network: {pretrained: false}
schedule: {epochs: 450, encoder_factor: 1}
