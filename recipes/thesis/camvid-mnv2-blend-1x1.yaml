# Table 5.10: 71.7 mIoU on CamVid val.
extends: camvid-mnv2-blend-3x3.yaml
name: camvid-mnv2-blend-1x1
network: {blend: 1x1}
