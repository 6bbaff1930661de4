# Tables 5.1 and 5.2: 76.4 mIoU on Cityscapes val.
extends: cityscapes-rn18.yaml
name: cityscapes-rn18-pyramid
network: {name: swiftnet-rn18-pyramid, context_momentum: null}
loss: {kind: boundary}
