# Table 5.9: 74.2 mIoU on Cityscapes val.
extends: cityscapes-rn18.yaml
name: cityscapes-rn18-blend-1x1
network: {blend: 1x1, head_kernel: 3}
