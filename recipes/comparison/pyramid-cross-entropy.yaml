extends: single-cross-entropy.yaml
name: pyramid-cross-entropy
network: {name: swiftnet-mnv4s-pyramid}
