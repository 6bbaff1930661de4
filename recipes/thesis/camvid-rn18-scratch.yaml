# Table 5.3: 63.3 mIoU on CamVid test without ImageNet weights.
extends: camvid-rn18.yaml
name: camvid-rn18-scratch
network: {pretrained: false}
schedule: {epochs: 600, encoder_factor: 1}
