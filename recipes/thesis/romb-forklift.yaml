# Section 5.8: the 12 forklift classes. Its pictures are not public: label your own with these names.
extends: cityscapes-rn18-pyramid.yaml
name: romb-forklift
credits: []
terms: "Not stated."
network: {size: [1280, 704]}
classes: [drivable, person, pallet-face, pallet-empty, pallet-full, cargo, vehicle-forklift, vehicle-other,
          ego-forklift, other-object, other, vertical]
train: [{root: forklift, split: all, recordings: kept, unlabelled: unknown}]
validation: {root: forklift, split: all, recordings: held_out, unlabelled: unknown}
augmentation: {crop: [640, 640], rare_classes: []}
loss: {boundary_distances: measured}
