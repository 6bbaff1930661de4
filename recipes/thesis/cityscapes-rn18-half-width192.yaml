# Table 5.8: 70.3 mIoU on Cityscapes val.
extends: cityscapes-rn18-half.yaml
name: cityscapes-rn18-half-width192
network: {decoder_width: 192}
