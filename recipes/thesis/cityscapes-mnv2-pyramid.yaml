# Tables 5.1 and 5.2: 77.4 mIoU on Cityscapes val.
extends: cityscapes-rn18-pyramid.yaml
name: cityscapes-mnv2-pyramid
network: {name: swiftnet-mnv2-pyramid}
