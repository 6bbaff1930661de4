# Table 5.3: 71.6 mIoU on CamVid test at 960x720.
extends: camvid-rn18.yaml
name: camvid-mnv2
network: {name: swiftnet-mnv2}
