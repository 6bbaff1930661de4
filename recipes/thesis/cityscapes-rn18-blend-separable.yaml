# Table 5.9: 73.8 mIoU on Cityscapes val.
extends: cityscapes-rn18.yaml
name: cityscapes-rn18-blend-separable
network: {blend: separable, head_kernel: 3}
