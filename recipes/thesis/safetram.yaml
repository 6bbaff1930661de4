# Section 5.9: Cityscapes' classes and rails, from Vistas and RailSem19. The thesis gives no figure.
extends: vistas-rn18.yaml
name: safetram
credits: ["Mapillary Vistas (Neuhold et al.)", "RailSem19 (Zendel et al.)"]
terms: "Non-commercial use only, because it learned from Vistas and RailSem19."
network: {name: swiftnet-dn161, checkpointing: true}
classes: [road, sidewalk, building, wall, fence, pole, traffic_light, traffic_sign, vegetation, terrain, sky,
          person, rider, car, truck, bus, train, motorcycle, bicycle, rail]
train:
  - root: vistas
    split: train
    share: 18000
    unmatched: ignore
    classes:
      {bike-lane: road, crosswalk-plain: road, service-lane: road, crosswalk-zebra: road, marking-general: road,
       manhole: road, pothole: road, curb: sidewalk, curb-cut: sidewalk, pedestrian-area: sidewalk,
       utility-pole: pole, traffic-sign-frame: traffic_sign, traffic-sign-back: traffic_sign,
       traffic-sign-front: traffic_sign, mountain: terrain, bicyclist: rider, motorcyclist: rider,
       other-rider: rider, on-rails: train, rail-track: rail}
  - root: railsem19
    split: train
    share: 8500
    classes: &railsem19
      {construction: [building, wall], human: [person, rider], truck: [truck, bus], on-rails: train, trackbed: [],
       tram-track: rail, rail-track: rail, rail-raised: rail, rail-embedded: rail}
validation: {root: railsem19, split: val, classes: *railsem19}
