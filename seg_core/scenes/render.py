"""Calibrated camera + 3D scene -> picture, true mask, depth."""

from dataclasses import dataclass

import cv2
import numpy as np

from seg_core.arrays import UNKNOWN, Floats, Mask, Pixels
from seg_core.frames.camera import Camera, Pose
from seg_core.scenes import raster
from seg_core.scenes.atlas import Atlas
from seg_core.scenes.mesh import POSITION, Mesh
from seg_core.scenes.raster import Triple
from seg_core.scenes.shading import SKY_DEPTH, paint


@dataclass(frozen=True)
class Lighting:
    """RGB factors for the light from the sun, from above and from below. The default changes no colour."""

    toward_sun: Triple = (0.0, 0.0, 1.0)
    sun: Triple = (0.0, 0.0, 0.0)
    sky: Triple = (1.0, 1.0, 1.0)
    ground: Triple = (1.0, 1.0, 1.0)
    haze_colour: Triple = (0.0, 0.0, 0.0)
    haze_distance: float = np.inf
    """Metres at which half of a surface's colour is haze."""


@dataclass(frozen=True)
class Scene:
    mesh: Mesh
    atlas: Atlas
    lighting: Lighting = Lighting()


@dataclass(frozen=True)
class View:
    """What a camera sees. The mask and the depth hold at pixel centres. The arrays are the caller's."""

    rgb: Pixels
    mask: Mask
    """Class ids, `UNKNOWN` where there is nothing."""
    depth: Floats
    """float32 metres along the optical axis, infinite for the sky and where there is nothing."""


def render(scene: Scene, camera: Camera, pose: Pose) -> View:
    mesh, atlas, lighting = scene.mesh, scene.atlas, scene.lighting
    projection = camera.projection(pose)
    shape = camera.height, camera.width

    rows = np.empty((len(mesh.vertices), 2), np.int32)
    two_sided = atlas.is_cut_out[mesh.textures]
    raster.bound(mesh.vertices, two_sided, projection, (camera.width, camera.height), rows)
    in_view = np.flatnonzero(rows[:, 0] < rows[:, 1])
    rows, is_cut_out = rows[in_view], two_sided[in_view]
    planes = np.empty((len(in_view), raster.PLANE_COUNT, 3))
    light = np.array([lighting.toward_sun, lighting.sun, lighting.sky, lighting.ground], np.float64)
    raster.set_up(mesh.vertices, in_view, projection, light, planes)

    rgba = np.zeros((*shape, 4), np.uint8)
    mask = np.full(shape, UNKNOWN, np.uint8)
    nearness = np.zeros(shape, np.float32)
    haze = np.array([*lighting.haze_colour, lighting.haze_distance], np.float64)
    surfaces = np.column_stack([mesh.textures[in_view], mesh.class_ids[in_view]])
    looks = planes, atlas.levels, atlas.texels, surfaces, haze
    colours = rgba.view(np.uint32).reshape(shape)

    # Solids settle who is in front before anything is painted, so each pixel is painted once.
    owners = np.full(shape, raster.NOBODY, np.int32)
    raster.keep_nearest(_spans(planes, rows, np.flatnonzero(~is_cut_out), camera), planes, nearness, owners)
    visible = np.empty((owners.size, 4), np.int32)
    visible = visible[: raster.owned_spans(owners, visible)]
    paint(visible, *looks, colours, mask, nearness, False)

    cut_outs = np.flatnonzero(is_cut_out)
    distances = (mesh.vertices[in_view[cut_outs], :, POSITION] @ projection[2, :3]).sum(axis=1)
    far_to_near = cut_outs[np.argsort(-distances, kind="stable")]
    paint(_spans(planes, rows, far_to_near, camera), *looks, colours, mask, nearness, True)
    raster.smooth_edges(visible, planes, nearness, colours)

    cv2.threshold(nearness, 1 / SKY_DEPTH, 0, cv2.THRESH_TOZERO, dst=nearness)
    with np.errstate(divide="ignore"):
        depth = np.divide(np.float32(1), nearness, out=nearness)
    return View(cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), mask, depth)


def _spans(planes: Floats, rows: Floats, order: Floats, camera: Camera) -> Floats:
    spans = np.empty((int(np.sum((rows[:, 1] - rows[:, 0])[order])), 4), np.int32)
    return spans[: raster.scan(planes, rows, order, camera.width, spans)]
