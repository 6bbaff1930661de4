"""Shadows on level ground."""

from dataclasses import replace

import cv2
import numpy as np

from seg_core.arrays import UNKNOWN, Floats, Size
from seg_core.frames.camera import Camera, Pose
from seg_core.scenes.atlas import Atlas
from seg_core.scenes.canvas import Extent
from seg_core.scenes.mesh import Material, Mesh, patch
from seg_core.scenes.render import Scene, render


def cast_shadows(scene: Scene, extent: Extent, size: Size) -> Floats:
    """A map of the ground, x upward and -y to the right: 1 where the scene hides the sun, else 0."""
    toward_sun = np.array(scene.lighting.toward_sun)
    flattened = scene.mesh.vertices.copy()
    flattened[..., :3] -= flattened[..., 2:3] * toward_sun / toward_sun[2]
    (left, bottom, right, top), (width, height) = extent, size
    camera = Camera(width, height, width / (right - left), height / (top - bottom), width / 2, height / 2)
    one_metre_above = Pose((bottom + top) / 2, -(left + right) / 2, 1.0, pitch=np.pi / 2)
    view = render(replace(scene, mesh=replace(scene.mesh, vertices=flattened)), camera, one_metre_above)
    hidden: Floats = (view.mask != UNKNOWN).astype(np.float32)
    return cv2.GaussianBlur(hidden, (0, 0), 1.2)


def contact_shadow(atlas: Atlas, length: float, width: float, darkness: float) -> Mesh:
    """The soft dark patch under a thing that stands on the origin. It leaves the mask and the depth alone."""
    image = np.zeros((48, 48, 4), np.uint8)
    image[8:-8, 8:-8, 3] = round(255 * darkness)
    material = Material(atlas.add(cv2.GaussianBlur(image, (0, 0), 3)), UNKNOWN)
    return patch((-0.75 * length, 0.75 * length), (-0.75 * width, 0.75 * width), 0.01, material)
