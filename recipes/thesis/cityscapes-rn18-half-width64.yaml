# Table 5.8: 69.5 mIoU on Cityscapes val.
extends: cityscapes-rn18-half.yaml
name: cityscapes-rn18-half-width64
network: {decoder_width: 64}
