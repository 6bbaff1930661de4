# Tables 5.1 and 5.2: 75.3 mIoU on Cityscapes val.
extends: cityscapes-rn18.yaml
name: cityscapes-mnv2
network: {name: swiftnet-mnv2}
