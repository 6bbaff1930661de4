# The short run on which settings are chosen: it leaves CamVid val out, and scores on it.
name: street-pilot
network: {name: swiftnet-mnv4s, decoder_width: 64, size: [640, 480]}
train:
  - {root: camvid, split: train, share: 0.74}
validation: {root: camvid, split: val}
teacher:
  encoder: vit_base_patch14_dinov2.lvd142m
  examples: 150
  steps: 500
  folders:
    - {images: roads/night, share: 0.12}
    - {images: roads/motorway, share: 0.07}
    - images: roads/lums/train/images
      labels: roads/lums/train/labels
      share: 0.07
      allowed:
        0: [sky, building, pole, sidewalk, tree, sign, fence, car, pedestrian, bicyclist]
        1: [car, pedestrian, bicyclist]
        2: [road]
        3: [sidewalk]
        4: [road]
augmentation:
  crop: [384, 384]
  zoom: [0.65, 1.6]
  rare_crops: 0.4
  paste: 0.3
  sky: 0.35
  ground: 0.25
  night: 0.15
  bonnet: 0.15
  colour: 0.7
  optics: 0.35
loss: {kind: boundary, boundary_distances: [9, 25, 55], jaccard: 2.0, label_stride: 2}
schedule: {steps: 1500, checkpoint_every: 100, batch: 8, learning_rate: 0.002, encoder_factor: 0.4, warmup_steps: 100, validate_every: 500}
