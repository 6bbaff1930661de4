# Tables 5.1 and 5.2: 75.4 mIoU on Cityscapes val. The other recipes of the thesis extend this one.
name: cityscapes-rn18
credits: ["Cityscapes (Cordts et al.)"]
terms: "Non-commercial use only, because it learned from Cityscapes."
network: {name: swiftnet-rn18, size: [2048, 1024], context_momentum: 0.005}
train: [{root: cityscapes, split: train}]
validation: {root: cityscapes, split: val}
augmentation:
  jitter: thesis
  crop: [768, 768]
  zoom: [0.5, 2]
  rare_crops: 0.5
  rare_classes: [wall, rider, truck, bus, train, motorcycle, bicycle]
loss: {kind: cross_entropy}
schedule: {epochs: 250, batch: 14, optimizer: adam, learning_rate: 0.0004, encoder_factor: 0.25, weight_decay: 0.0001}
