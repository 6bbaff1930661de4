# Table 5.10: 72.1 mIoU on CamVid val.
extends: camvid-mnv2.yaml
name: camvid-mnv2-blend-3x3
network: {head_kernel: 3}
train: [{root: camvid, split: train}]
validation: {root: camvid, split: val}
