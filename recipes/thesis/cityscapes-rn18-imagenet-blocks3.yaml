# Table 5.12: 73.1 mIoU on Cityscapes val.
extends: cityscapes-rn18.yaml
name: cityscapes-rn18-imagenet-blocks3
network: {pretrained_blocks: 3}
