# Table 5.3: 65.0 mIoU on CamVid test without ImageNet weights.
extends: camvid-mnv2-pyramid.yaml
name: camvid-mnv2-pyramid-scratch
network: {pretrained: false}
schedule: {epochs: 600, encoder_factor: 1}
