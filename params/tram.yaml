# A tram's parameters. Copy this file, edit it, and launch with params_file:=<your copy>.
# docs/ros.md describes every parameter.
/**/segmenter:
  ros__parameters:
    model: tram          # a shipped model, or an .onnx file (relative to this file)
    size: auto           # the network's size, such as 640x384; masks keep the camera's size
    backend: auto        # the fastest that works; or openvino, onnxruntime, tensorrt
    precision: auto      # auto, int8, float16 or float32
    device: auto         # auto, cpu, cuda, cuda:1, or an OpenVINO device such as gpu
    threads: 0           # 0 uses every core

    reliability: auto    # auto matches the camera; or reliable, best_effort
    expected_rate: 0.0   # the camera's rate in Hz, so that /diagnostics can tell when frames are lost

    # For Bayer and 16-bit frames only. A typical 12-bit sensor has
    # bit_depth 12, black_level 256, white_balance [1.9, 1.0, 1.6] and gamma 2.2.
    sensor:
      bit_depth: 0       # 0 means all 8 or 16 bits
      black_level: 0
      white_balance: [1.0, 1.0, 1.0]
      gamma: 1.0

    # Each group is published as a 0/255 mask on segmentation/groups/<name>.
    groups:
      drivable: [road, "rail?"]  # the question mark: only if the model has that class
      person: [pedestrian, bicyclist]

    limits:
      max_age: 0.5       # seconds from capture to mask; an older frame's status is an error
