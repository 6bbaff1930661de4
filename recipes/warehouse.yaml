# The shipped `warehouse` model; its card is seg_core/zoo/warehouse.md.
# Each set labels a few classes. NLL+ lets the rest of its pixels be any class that they may be.
name: warehouse
credits:
  - "Pallet and ground polygons by varungupta0028 and boxes by alaahatoum, CC BY 4.0; floor polygons by phybhavya, MIT"
  - "Their photos appear to come from the LOCO data set (Technical University of Munich)"
  - "People and object outlines are model-labelled, by DETR and SAM 2 (Meta), both Apache-2.0"
  - "MobileNetV4 ImageNet weights (timm), Apache-2.0"
terms: "Commercial use is allowed, with the credits kept (CC BY 4.0 and MIT data)."

network: {name: swiftnet-mnv4s, decoder_width: 64, size: [640, 480]}
classes: [drivable, pallet, person, vehicle, other, cargo]

train:
  - root: warehouse/ground-pallet
    split: train
    share: 0.2
    outlines: {boxes: pallet}
    classes: {3: [], background: [vehicle, other, cargo]}
  - root: warehouse/floor
    split: train
    share: 0.33
    outlines: {}
    classes:
      pallets: [pallet, other, cargo]  # covers loads and racks too
      background: [pallet, vehicle, other, cargo]
  - root: warehouse/boxes
    split: train
    share: 0.47
    outlines: {boxes: [forklift, pallet, pallet_truck, stillage]}
    classes:
      forklift: vehicle
      pallet_truck: vehicle
      small_load_carrier: cargo
      stillage: cargo
      background: [drivable, other]

validation:
  - {root: warehouse/ground-pallet, split: val, classes: {3: [], background: [person, vehicle, other, cargo]}}
  - root: warehouse/floor
    split: val
    classes: {pallets: [pallet, other, cargo], background: [pallet, person, vehicle, other, cargo]}

augmentation:
  crop: [384, 384]
  zoom: [0.65, 1.45]
  stretch: [0.85, 1.8]  # the photos were squeezed into squares
  rare_crops: 0.3
  rare_classes: [pallet, person, vehicle]
  bystanders: {probability: 0.4}
  ground: 0.2
  colour: 0.65
  optics: 0.3

# A person taken for floor is the worst error.
loss: {kind: boundary, boundary_distances: [6, 20, 60], class_weights: {person: 3}, jaccard: 2.0, label_stride: 2}

schedule:
  steps: 7500
  batch: 8
  learning_rate: 0.002
  encoder_factor: 0.3
  weight_decay: 0.05
  warmup_steps: 100
  average_last: 0.3
  validate_every: 1500
