# Four short runs with the same crops and steps; docs/training.md has their results.
name: single-cross-entropy
terms: "Non-commercial use only, because it learned from CamVid."
network: {name: swiftnet-mnv4s, decoder_width: 64, size: [480, 352]}
train: [{root: camvid, split: train}]
validation: {root: camvid, split: val}
augmentation: {jitter: thesis, crop: [288, 288], zoom: [0.7, 1.5]}
loss: {kind: cross_entropy, label_stride: 2}
schedule: {steps: 800, batch: 8, learning_rate: 0.002, encoder_factor: 0.4, warmup_steps: 50}
