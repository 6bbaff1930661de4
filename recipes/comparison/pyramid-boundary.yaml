extends: pyramid-cross-entropy.yaml
name: pyramid-boundary
loss: {kind: boundary, boundary_distances: measured}
