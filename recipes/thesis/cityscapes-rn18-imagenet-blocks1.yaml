# Table 5.12: 70.0 mIoU on Cityscapes val.
extends: cityscapes-rn18.yaml
name: cityscapes-rn18-imagenet-blocks1
network: {pretrained_blocks: 1}
