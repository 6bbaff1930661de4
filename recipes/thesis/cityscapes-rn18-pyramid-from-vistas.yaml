# Table 5.2: 76.4 mIoU on Cityscapes test. Train vistas-rn18-pyramid.yaml first.
extends: cityscapes-rn18-pyramid-trainval.yaml
name: cityscapes-rn18-pyramid-from-vistas
start_from: runs/vistas-rn18-pyramid/checkpoint.safetensors
classes: [road, sidewalk, building, wall, fence, pole, traffic_light, traffic_sign, vegetation, terrain, sky,
          person, rider, car, truck, bus, train, motorcycle, bicycle]
