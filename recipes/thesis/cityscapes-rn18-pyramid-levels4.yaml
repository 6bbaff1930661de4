# Table 5.11: 76.0 mIoU on Cityscapes val.
extends: cityscapes-rn18-pyramid.yaml
name: cityscapes-rn18-pyramid-levels4
network: {levels: 4}
