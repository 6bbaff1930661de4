# Section 5.13: 75.5 mIoU on Cityscapes val without the boundary loss.
extends: cityscapes-rn18-pyramid.yaml
name: cityscapes-rn18-pyramid-cross-entropy
loss: {kind: cross_entropy}
