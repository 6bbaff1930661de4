# Table 5.12: 71.7 mIoU on Cityscapes val.
extends: cityscapes-rn18.yaml
name: cityscapes-rn18-imagenet-blocks2
network: {pretrained_blocks: 2}
