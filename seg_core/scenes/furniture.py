"""Lamp posts, signs and railings.

They are cut-outs and not solids, since a filtered texture stays steady when it is thinner than a pixel.
Upright ones stand on the origin and face a camera that looks along x.
"""

from collections.abc import Callable

import numpy as np

from seg_core.datasets.taxonomy import CAMVID
from seg_core.frames.camera import Pose
from seg_core.scenes.atlas import Atlas
from seg_core.scenes.canvas import Canvas, Paint
from seg_core.scenes.mesh import Material, Mesh, card, join, quad

_WHITE, _RED, _BLUE, _BLACK = (226, 226, 222), (190, 28, 32), (24, 72, 164), (20, 20, 22)
_STEEL = (104, 108, 112)
_SIGN_HEIGHT = 2.75


def lamp_post(atlas: Atlas, reach: float) -> Mesh:
    """`reach` is how far the lamp hangs to the right of the post; to the left if negative."""
    arm = Canvas((-2, 6.9, 2, 7.9), (256, 64))
    arm.line((0, 7.0), (0.7 * reach, 7.5), 0.07, (70, 74, 78))
    arm.ellipse((0.8 * reach, 7.53), (0.34, 0.08), (84, 88, 92))
    arm.ellipse((0.83 * reach, 7.47), (0.2, 0.04), _WHITE)
    return join([_post(atlas, 7.1, 0.085, (78, 82, 86)), _cut_out(atlas, arm, "pole")])


def sign_post(atlas: Atlas, draw: Callable[[Canvas], None]) -> Mesh:
    face = Canvas((-0.6, -0.6, 0.6, 0.6), (128, 128))
    draw(face)
    plate = _cut_out(atlas, face, "sign").placed(Pose(x=-0.06, z=_SIGN_HEIGHT))
    return join([_post(atlas, _SIGN_HEIGHT, 0.05, _STEEL), plate])


def speed_limit(face: Canvas) -> None:
    face.ellipse((0, 0), (0.4, 0.4), _RED)
    face.ellipse((0, 0), (0.3, 0.3), _WHITE)
    face.text((-0.19, -0.14, 0.19, 0.14), "40", _BLACK)


def warning(face: Canvas) -> None:
    corners = np.array([(-0.48, -0.28), (0.48, -0.28), (0, 0.55)])
    face.polygon(corners, _RED)
    face.polygon(0.66 * corners, _WHITE)
    face.box((-0.03, -0.03, 0.03, 0.2), _BLACK)
    face.ellipse((0, -0.1), (0.035, 0.035), _BLACK)


def parking(face: Canvas) -> None:
    face.box((-0.34, -0.5, 0.34, 0.4), _WHITE)
    face.box((-0.31, -0.24, 0.31, 0.37), _BLUE)
    face.text((-0.15, -0.15, 0.17, 0.28), "P", _WHITE)
    face.text((-0.25, -0.43, 0.25, -0.31), "8-18 h", _BLACK)


def traffic_light(face: Canvas) -> None:
    face.box((-0.24, -0.54, 0.24, 0.54), _WHITE)
    face.box((-0.21, -0.51, 0.21, 0.51), _BLACK)
    for height, paint in ((0.31, (64, 22, 20)), (0, (66, 50, 20)), (-0.31, (70, 255, 190))):
        face.ellipse((0, height), (0.1, 0.1), paint)


def railing(atlas: Atlas, length: float) -> Mesh:
    """One panel that runs along x from the origin."""
    height, iron = 1.45, (40, 46, 46)
    canvas = Canvas((0, 0, length, height), (256, 128))
    # Seen along the street, round bars hide most of the gaps between them; flat ones must be wide to match.
    for left in np.linspace(0, length, round(length / 0.25), endpoint=False).tolist():
        canvas.box((left, 0.1, left + 0.14, 1.3), iron)
        canvas.box((left, 0.1, left + 0.05, 1.3), (96, 104, 104))
    for rail in (0.2, 1.12):
        canvas.box((0, rail, length, rail + 0.06), iron, (90, 98, 98))
    canvas.box((0, 0, 0.26, 1.4), iron)
    material = Material(atlas.add(canvas.image), CAMVID.id_of("fence"))
    return quad([(0, 0, 0), (length, 0, 0), (length, 0, height), (0, 0, height)], material)


def _post(atlas: Atlas, height: float, radius: float, paint: Paint) -> Mesh:
    canvas = Canvas((-0.3, 0, 0.3, height), (64, 64))
    canvas.polygon([(-radius, 0), (radius, 0), (0.65 * radius, height), (-0.65 * radius, height)], paint)
    canvas.box((-1.25 * radius, 0, 1.25 * radius, 0.17 * height), paint)
    canvas.shade([[0.45, 0.7, 1.3, 0.85]], (-1.3 * radius, 0, 1.3 * radius, height))
    return _cut_out(atlas, canvas, "pole")


def _cut_out(atlas: Atlas, canvas: Canvas, class_name: str) -> Mesh:
    return card(canvas.extent, Material(atlas.add(canvas.image), CAMVID.id_of(class_name)))
