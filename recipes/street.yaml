# The shipped `street` model; its card is seg_core/zoo/street.md. Train street-base.yaml first.
# It trains on CamVid val too, so it has no validation split. Try settings in street-pilot.yaml.
name: street
terms: "Non-commercial use only, because it learned from CamVid."
start_from: runs/street-base/checkpoint.safetensors
network: {name: swiftnet-mnv4s, decoder_width: 64, size: [704, 512]}
classes: [sky, building, pole, road, sidewalk, tree, sign, fence, car, pedestrian, bicyclist]

train:
  - {root: camvid, split: train, share: 0.71}
  - {root: camvid, split: val, share: 0.10}  # one short stretch of road, so a small share
  - root: roads/lums
    split: train
    share: 0.03
    names: [background, road_user, road, sidewalk, speed_bump]
    classes:
      background: &off_road [sky, building, pole, sidewalk, tree, sign, fence, car, pedestrian, bicyclist]
      road_user: &road_user [car, pedestrian, bicyclist]
      speed_bump: road

teacher:
  encoder: vit_base_patch14_dinov2.lvd142m
  examples: 150
  steps: 500
  folders:
    - {images: roads/night, share: 0.09}
    - {images: roads/motorway, share: 0.04}
    - images: roads/lums/train/images
      labels: roads/lums/train/labels
      share: 0.03
      allowed: {0: *off_road, 1: *road_user, 2: road, 3: sidewalk, 4: road}

augmentation:
  crop: [384, 384]
  zoom: [0.65, 1.5]
  rare_crops: 0.5
  paste: 0.35
  sky: 0.25
  ground: 0.2
  night: 0.1
  bonnet: 0.12
  colour: 0.65
  optics: 0.3

loss: {kind: boundary, boundary_distances: measured, jaccard: 3.0, label_stride: 2}

schedule:
  steps: 9000
  batch: 8
  learning_rate: 0.0015
  encoder_factor: 0.4
  weight_decay: 0.05
  warmup_steps: 200
  average_last: 0.3
