# Table 5.3: 65.7 mIoU on CamVid test without ImageNet weights.
extends: camvid-rn18-pyramid.yaml
name: camvid-rn18-pyramid-scratch
network: {pretrained: false}
schedule: {epochs: 600, encoder_factor: 1}
