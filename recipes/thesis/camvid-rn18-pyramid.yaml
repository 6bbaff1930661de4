# Table 5.3: 73.7 mIoU on CamVid test at 960x720.
extends: camvid-rn18.yaml
name: camvid-rn18-pyramid
network: {name: swiftnet-rn18-pyramid, context_momentum: null}
loss: {kind: boundary, boundary_distances: measured}
