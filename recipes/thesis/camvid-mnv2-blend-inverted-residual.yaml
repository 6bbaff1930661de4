# Table 5.10: 72.0 mIoU on CamVid val.
extends: camvid-mnv2-blend-3x3.yaml
name: camvid-mnv2-blend-inverted-residual
network: {blend: inverted_residual}
