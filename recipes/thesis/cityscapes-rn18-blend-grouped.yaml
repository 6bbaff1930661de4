# Table 5.9: 75.7 mIoU on Cityscapes val.
extends: cityscapes-rn18.yaml
name: cityscapes-rn18-blend-grouped
network: {blend: grouped, head_kernel: 3}
