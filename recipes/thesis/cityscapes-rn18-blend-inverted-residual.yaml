# Table 5.9: 74.9 mIoU on Cityscapes val.
extends: cityscapes-rn18.yaml
name: cityscapes-rn18-blend-inverted-residual
network: {blend: inverted_residual, head_kernel: 3}
