# 34.7 mIoU on ADE20k val without the boundary loss.
extends: ade20k-rn18-pyramid.yaml
name: ade20k-rn18-pyramid-cross-entropy
loss: {kind: cross_entropy}
