# Table 5.3: 73.4 mIoU on CamVid test at 960x720.
extends: camvid-rn18.yaml
name: camvid-mnv2-pyramid
network: {name: swiftnet-mnv2-pyramid, context_momentum: null}
loss: {kind: boundary, boundary_distances: measured}
