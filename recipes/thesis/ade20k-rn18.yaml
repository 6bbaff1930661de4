# 34.3 mIoU on ADE20k val.
extends: cityscapes-rn18.yaml
name: ade20k-rn18
credits: ["ADE20k (Zhou et al.)"]
terms: "Non-commercial use only, because it learned from ADE20k."
network: {size: [512, 448]}
train: [{root: ade20k, split: train}]
validation: {root: ade20k, split: val}
augmentation: {crop: [384, 384], rare_classes: []}
schedule: {epochs: 100, validate_every: 5000}
