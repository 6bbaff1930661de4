# Table 5.7: 75.1 mIoU on Cityscapes val.
extends: cityscapes-rn18.yaml
name: cityscapes-rn18-aspp
network: {context: aspp}
