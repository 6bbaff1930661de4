# Section 5.11: 72.5 mIoU on Cityscapes val.
extends: cityscapes-rn18.yaml
name: cityscapes-rn18-no-laterals
network: {lateral: false}
