# Table 5.8: 70.6 mIoU on Cityscapes val.
extends: cityscapes-rn18-half.yaml
name: cityscapes-rn18-half-width256
network: {decoder_width: 256}
