# Section 5.12: about 70 mIoU on Cityscapes val with an encoder for each level.
extends: cityscapes-rn18-pyramid.yaml
name: cityscapes-rn18-pyramid-unshared
network: {shared_encoder: false}
