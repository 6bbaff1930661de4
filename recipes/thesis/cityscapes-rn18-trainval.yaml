# Table 5.2: 75.5 mIoU on Cityscapes test.
extends: cityscapes-rn18.yaml
name: cityscapes-rn18-trainval
train: [{root: cityscapes, split: train}, {root: cityscapes, split: val, share: 0.168}]
validation: null
