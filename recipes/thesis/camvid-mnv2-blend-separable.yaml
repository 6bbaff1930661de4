# Table 5.10: 71.1 mIoU on CamVid val.
extends: camvid-mnv2-blend-3x3.yaml
name: camvid-mnv2-blend-separable
network: {blend: separable}
