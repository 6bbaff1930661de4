# Table 5.12: 69.2 mIoU on Cityscapes val.
extends: cityscapes-rn18.yaml
name: cityscapes-rn18-imagenet-stem
network: {pretrained_blocks: 0}
