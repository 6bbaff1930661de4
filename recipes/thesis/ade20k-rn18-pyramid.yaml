# 35.0 mIoU on ADE20k val.
extends: ade20k-rn18.yaml
name: ade20k-rn18-pyramid
network: {name: swiftnet-rn18-pyramid, context_momentum: null}
loss: {kind: boundary, boundary_distances: measured}
