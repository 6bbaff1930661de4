# Chapter 6: one model for many data sets, through NLL+. The thesis runs it in six processes.
# It has 74.7 mIoU on Cityscapes, 40.4 on Vistas and 31.1 on ADE20k, with four more data sets (KITTI, ScanNet, VIPER
# and WildDash 2). Add those as mask folders, ScanNet with `exact_boundaries: false`.
extends: cityscapes-rn18-pyramid.yaml
name: rvc-rn152-pyramid
credits: ["Mapillary Vistas (Neuhold et al.)", "Cityscapes (Cordts et al.)", "ADE20k (Zhou et al.)"]
terms: "Non-commercial use only, because it learned from Vistas, Cityscapes and ADE20k."
network: {name: swiftnet-rn152-pyramid, decoder_width: 384, output_stride: 8, checkpointing: true, size: [1440, 1088]}

# The model's classes are those of Vistas, and those of ADE20k that are no part of one.
parts:
  building: [house, skyscraper, other-building]
  vegetation: [tree, plant, palm, flower]
  terrain: [grass, earth, field]
  water: [sea, river, lake, other-water]
  car: [van, other-car]
train:
  - {root: vistas, split: train, share: 0.45}
  - root: cityscapes
    split: train
    share: 0.1
    classes: &cityscapes
      road: &road [road, bike-lane, crosswalk-plain, service-lane, crosswalk-zebra, marking-general, manhole, pothole]
      sidewalk: &sidewalk [sidewalk, curb, curb-cut, pedestrian-area]
      pole: &pole [pole, utility-pole]
      traffic_sign: [traffic-sign-frame, traffic-sign-back, traffic-sign-front]
      terrain: [terrain, mountain]
      rider: [bicyclist, motorcyclist, other-rider]
  - root: ade20k
    split: train
    share: 0.45
    classes:
      {road: *road, sidewalk: *sidewalk, pole: *pole, building: other-building, water: other-water, car: other-car,
       person: [person, bicyclist, motorcyclist, other-rider], animal: [bird, ground-animal], minibike: motorcycle,
       signboard: [billboard, traffic-sign-back, traffic-sign-front], streetlight: street-light, ashcan: trash-can}
validation: {root: cityscapes, split: val, classes: *cityscapes}

augmentation: {roulette: true, rare_classes: []}
loss: {boundary_distances: measured}
schedule:
  epochs: null
  validate_every: 5000
  stages:
    - {epochs: 16, crop: [384, 384], batch: 96, zoom: [0.75, 1.33]}
    - {epochs: 16, crop: [512, 512], batch: 48, zoom: [0.6, 1.67]}
    - {epochs: 18, crop: [768, 768], batch: 24, zoom: [0.5, 2]}
    - {epochs: 3, crop: [1024, 1024], batch: 12, zoom: [0.4, 2.5], freeze_norms: true, reset_optimizer: true}
