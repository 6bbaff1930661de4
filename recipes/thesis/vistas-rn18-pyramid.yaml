# 44.8 mIoU on Vistas val.
extends: vistas-rn18.yaml
name: vistas-rn18-pyramid
network: {name: swiftnet-rn18-pyramid, context_momentum: null}
loss: {kind: boundary, boundary_distances: measured}
