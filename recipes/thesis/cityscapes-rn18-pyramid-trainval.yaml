# Table 5.2: 75.9 mIoU on Cityscapes test.
extends: cityscapes-rn18-pyramid.yaml
name: cityscapes-rn18-pyramid-trainval
train: [{root: cityscapes, split: train}, {root: cityscapes, split: val, share: 0.168}]
validation: null
