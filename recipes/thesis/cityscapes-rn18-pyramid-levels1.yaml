# Table 5.11: 72.6 mIoU on Cityscapes val.
extends: cityscapes-rn18-pyramid.yaml
name: cityscapes-rn18-pyramid-levels1
network: {levels: 1}
