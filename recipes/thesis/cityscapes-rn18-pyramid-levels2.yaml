# Table 5.11: 75.0 mIoU on Cityscapes val.
extends: cityscapes-rn18-pyramid.yaml
name: cityscapes-rn18-pyramid-levels2
network: {levels: 2}
