extends: single-cross-entropy.yaml
name: single-boundary
loss: {kind: boundary, boundary_distances: measured}
