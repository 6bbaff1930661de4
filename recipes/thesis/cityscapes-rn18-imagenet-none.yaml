# Table 5.12: 68.5 mIoU on Cityscapes val.
extends: cityscapes-rn18.yaml
name: cityscapes-rn18-imagenet-none
network: {pretrained: false}
schedule: {encoder_factor: 1}
