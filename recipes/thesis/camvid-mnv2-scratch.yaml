# Table 5.3: 64.0 mIoU on CamVid test without ImageNet weights.
extends: camvid-mnv2.yaml
name: camvid-mnv2-scratch
network: {pretrained: false}
schedule: {epochs: 600, encoder_factor: 1}
