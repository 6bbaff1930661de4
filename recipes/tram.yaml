# The shipped `tram` model; its card is seg_core/zoo/tram.md. It is `street`, trained on with rendered tracks.
extends: street.yaml
name: tram
start_from: street
credits: ["Track shapes from L4R_NLB (railway perception group, HTW Berlin), CC BY 3.0; every rail it saw was rendered"]
classes: [sky, building, pole, road, sidewalk, tree, sign, fence, car, pedestrian, bicyclist, rail]

augmentation:
  tracks: {probability: 0.6, layouts: tracks}
  rare_crops: 0.25
  zoom: [0.55, 1.4]
  optics: 0.4

schedule: {steps: 4000, learning_rate: 0.0008, head_factor: 3}
