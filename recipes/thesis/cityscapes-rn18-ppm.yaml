# Table 5.7: 75.6 mIoU on Cityscapes val.
extends: cityscapes-rn18.yaml
name: cityscapes-rn18-ppm
network: {context: ppm}
