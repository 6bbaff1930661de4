# Table 5.3: 72.6 mIoU on CamVid test at 960x720.
extends: cityscapes-rn18.yaml
name: camvid-rn18
credits: ["CamVid (Brostow, Fauqueur and Cipolla)"]
terms: "Non-commercial use only, because it learned from CamVid."
network: {size: [960, 736]}
train: [{root: camvid, split: train}, {root: camvid, split: val, share: 0.275}]
validation: null
augmentation: {crop: [448, 448], rare_crops: 0, rare_classes: []}
schedule: {epochs: 400}
