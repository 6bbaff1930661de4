# 70.2 mIoU on Cityscapes val at half resolution.
extends: cityscapes-rn18.yaml
name: cityscapes-rn18-half
network: {size: [1024, 512]}
augmentation: {crop: [448, 448]}
