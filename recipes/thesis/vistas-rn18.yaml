# 42.4 mIoU on Vistas val.
extends: cityscapes-rn18.yaml
name: vistas-rn18
credits: ["Mapillary Vistas (Neuhold et al.)"]
terms: "Non-commercial use only, because it learned from Vistas."
network: {size: [1920, 1440]}
train: [{root: vistas, split: train}]
validation: {root: vistas, split: val}
augmentation: {crop: [768, 768], rare_classes: []}
schedule: {epochs: 100, validate_every: 5000}
