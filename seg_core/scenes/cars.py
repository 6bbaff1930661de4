"""Cars: a lofted body, painted from its side, front and rear elevations."""

from dataclasses import dataclass, replace

import numpy as np

from seg_core.arrays import Floats, Pixels
from seg_core.datasets.taxonomy import CAMVID
from seg_core.frames.camera import Pose
from seg_core.scenes.atlas import Atlas
from seg_core.scenes.canvas import Canvas, Paint
from seg_core.scenes.mesh import POSITION, UV, Material, Mesh, column, join, loft, quad

_CAR = CAMVID.id_of("car")
_HALF_WIDTH = 0.88
_FLOOR = 0.19
_WHEEL_RADIUS = 0.32
_MIRROR = [(0, 0, z, 0.05 * girth, 0.11 * girth) for z, girth in ((-0.06, 0), (-0.04, 1), (0.04, 1), (0.06, 0))]
_BLACK = (16, 16, 18)
_GLASS_BELOW, _GLASS_ABOVE = (20, 25, 29), (74, 90, 106)
_REFLECTED_SKY = np.array((190, 205, 226))


@dataclass(frozen=True)
class Body:
    """A side view in metres: heights, and the x of its features from the car's middle."""

    half_length: float
    waist: float
    roof: float
    rear_window: tuple[float, float]
    """Foot and top."""
    windscreen: tuple[float, float]
    """Top and foot."""

    @property
    def axles(self) -> tuple[float, float]:
        return 0.76 - self.half_length, self.half_length - 0.82


HATCHBACK = Body(2.0, 0.95, 1.47, (-1.87, -1.38), (0.28, 1.08))
SALOON = Body(2.25, 0.94, 1.43, (-1.65, -0.9), (0.3, 1.1))
ESTATE = Body(2.2, 1.05, 1.64, (-2.08, -1.72), (0.42, 1.15))


def car(body: Body, paint: Paint, atlas: Atlas) -> Mesh:
    """A car that stands on the origin and faces along x."""
    plain = atlas.add(np.full((1, 1, 3), 255, np.uint8))
    rubber = Material(plain, _CAR, (0.08, 0.08, 0.085))
    mirror = Material(plain, _CAR, (paint[0] / 300, paint[1] / 300, paint[2] / 300))
    tyre = [(0, 0, z, radius, radius) for z, radius in ((-0.12, 0), (-0.11, _WHEEL_RADIUS), (0.11, _WHEEL_RADIUS))]
    face = _WHEEL_RADIUS * np.array([(-1, -1, 0.35), (1, -1, 0.35), (1, 1, 0.35), (-1, 1, 0.35)])
    wheel = join([column(tyre, rubber, sides=12), quad(face, Material(atlas.add(_wheel_face()), _CAR))])

    parts = [_shell(body, np.array(paint), atlas)]
    for side in (-1, 1):
        for axle in body.axles:
            parts.append(wheel.placed(Pose(axle, side * 0.775, _WHEEL_RADIUS, roll=-side * np.pi / 2)))
        at = Pose(body.windscreen[1] - 0.3, side * 0.92, body.waist + 0.07)
        parts.append(column(_MIRROR, mirror).placed(at))
    return join(parts)


def _shell(body: Body, paint: Floats, atlas: Atlas) -> Mesh:
    end, waist, roof = body.half_length, body.waist, body.roof
    (rear_foot, rear_top), (screen_top, screen_foot) = body.rear_window, body.windscreen
    # x, height of the top, share of the full width. The first and the last close the ends.
    stations = [
        (-end - 0.04, 0.62, 0.0),
        (-end, 0.7, 0.8),
        (-end + 0.07, waist - 0.03, 0.92),
        (rear_foot, waist + 0.05, 0.96),
        (rear_top, roof - 0.05, 1.0),
        (rear_top + 0.35, roof, 1.0),
        (screen_top - 0.4, roof, 1.0),
        (screen_top, roof - 0.05, 1.0),
        (screen_foot, waist + 0.04, 1.0),
        (end - 0.4, waist - 0.08, 0.97),
        (end - 0.12, waist - 0.19, 0.87),
        (end, 0.58, 0.7),
        (end + 0.05, 0.52, 0.0),
    ]
    rings = np.array([_section(body, *station) for station in stations])
    mesh = loft(rings, Material(atlas.add(_side(body, paint)), _CAR))
    front, rear = atlas.add(_front(body, paint)), atlas.add(_rear(body, paint))

    vertices = mesh.vertices.copy()
    points = vertices[..., POSITION]
    facing = np.abs(np.cross(points[:, 1] - points[:, 0], points[:, 2] - points[:, 0]))
    is_end = facing[:, 1] < 0.8 * np.maximum(facing[:, 0], facing[:, 2])
    across = np.where(is_end[:, None], points[..., 1] / _HALF_WIDTH, points[..., 0] / end)
    vertices[..., UV] = np.stack([0.5 + across / 2, 1 - points[..., 2] / roof], axis=-1)
    textures = np.where(is_end, np.where(points[..., 0].mean(axis=1) > 0, front, rear), mesh.textures)
    return replace(mesh, vertices=vertices, textures=textures.astype(np.int32))


def _section(body: Body, x: float, top: float, share: float) -> list[tuple[float, float, float]]:
    shoulder = min(body.waist, top - 0.09)
    cabin = 0.92 - 0.42 * (top - shoulder)
    half = [
        (0.93, _FLOOR),
        (1.0, 0.4 * shoulder + 0.6 * _FLOOR),
        (1.0, shoulder - 0.15),
        (0.955, shoulder),
        (cabin + 0.02, top - 0.065),
        (cabin - 0.15, top - 0.015),
    ]
    outline = [*half, (0.0, top), *((-y, z) for y, z in reversed(half))]
    return [(x, y * share * _HALF_WIDTH, z) for y, z in outline]


def _painted(body: Body, paint: Floats, half_width: float, pixels: int) -> Canvas:
    """Glossy paint mirrors the dark road below the body's widest line, and the sky above it."""
    canvas = Canvas((-half_width, 0, half_width, body.roof), (pixels, 128), _BLACK)
    crease = body.waist - 0.17
    gleam, sheen = (paint + share * (_REFLECTED_SKY - paint) for share in (0.4, 0.12))
    canvas.box((-half_width, _FLOOR + 0.06, half_width, crease), paint * 0.55, paint * 0.95)
    canvas.box((-half_width, crease, half_width, body.waist), sheen, gleam)
    canvas.box((-half_width, body.waist, half_width, body.roof), sheen, gleam)
    return canvas


def _glaze(canvas: Canvas, outline: list[tuple[float, float]], head_rests: tuple[float, ...]) -> None:
    sill, top = min(z for _, z in outline), max(z for _, z in outline)
    pane, glass = Canvas(canvas.extent, canvas.size), Canvas(canvas.extent, canvas.size, _BLACK)
    pane.polygon(outline, _BLACK)
    glass.box((canvas.extent[0], sill + 0.025, canvas.extent[2], top - 0.02), _GLASS_BELOW, _GLASS_ABOVE)
    for x in head_rests:
        glass.ellipse((x, sill + 0.17), (0.1, 0.085), (24, 27, 31))
        glass.ellipse((x, sill), (0.2, 0.1), (20, 22, 26))
    cover = pane.image[..., 3:] / 255
    canvas.image[..., :3] = (cover * glass.image + (1 - cover) * canvas.image)[..., :3]


def _side(body: Body, paint: Floats) -> Pixels:
    end, waist, top = body.half_length, body.waist, body.roof - 0.13
    canvas = _painted(body, paint, end, 256)
    rear, nose = body.rear_window[0] + 0.36, body.windscreen[1] - 0.2
    windows = [(rear, waist + 0.03), (nose, waist), (body.windscreen[0] - 0.04, top)]
    _glaze(canvas, [*windows, (body.rear_window[1] + 0.24, top)], (-0.08,))
    for pillar in (-0.22, -1.1):
        canvas.shade(0.4, (pillar - 0.05, waist + 0.02, pillar + 0.05, top))
        canvas.box((pillar + 0.1, waist - 0.15, pillar + 0.29, waist - 0.115), paint * 0.35)
    for seam in (-1.1, -0.22, nose):
        canvas.shade(0.45, (seam, 0.28, seam + 0.015, waist))
    canvas.shade(0.55, (-1.0, 0.47, nose, 0.51))
    for axle in body.axles:
        canvas.ellipse((axle, _WHEEL_RADIUS), (0.41, 0.41), paint * 0.9 + 14)
        canvas.ellipse((axle, _WHEEL_RADIUS), (0.375, 0.375), (8, 8, 9))
    canvas.box((-end, waist - 0.25, -end + 0.24, waist - 0.08), (120, 14, 16), (186, 30, 28))
    canvas.polygon([(end, waist - 0.34), (end - 0.3, waist - 0.3), (end - 0.45, waist - 0.19)], (206, 212, 218))
    return canvas.image


def _front(body: Body, paint: Floats) -> Pixels:
    canvas = _painted(body, paint, _HALF_WIDTH, 160)
    sill, top, lamp = body.waist + 0.01, body.roof - 0.085, body.waist - 0.28
    _glaze(canvas, [(-0.72, sill), (0.72, sill), (0.58, top), (-0.58, top)], (-0.34, 0.34))
    canvas.polygon([(-0.33, lamp - 0.09), (0.33, lamp - 0.09), (0.39, lamp + 0.04), (-0.39, lamp + 0.04)], _BLACK)
    canvas.box((-0.35, lamp - 0.02, 0.35, lamp - 0.005), (150, 152, 156))
    canvas.polygon([(-0.52, 0.27), (0.52, 0.27), (0.44, 0.42), (-0.44, 0.42)], _BLACK)
    for side in (-1, 1):
        canvas.ellipse((side * 0.62, lamp), (0.2, 0.08), (46, 48, 52))
        canvas.ellipse((side * 0.62, lamp), (0.17, 0.06), (176, 184, 192))
        canvas.ellipse((side * 0.6, lamp), (0.06, 0.05), (255, 255, 246))
        canvas.ellipse((side * 0.66, 0.35), (0.08, 0.04), _BLACK)
    _number_plate(canvas, 0.38)
    return canvas.image


def _rear(body: Body, paint: Floats) -> Pixels:
    canvas = _painted(body, paint, _HALF_WIDTH, 160)
    sill, top, lamp = body.waist + 0.07, body.roof - 0.1, body.waist - 0.25
    _glaze(canvas, [(-0.66, sill), (0.66, sill), (0.54, top), (-0.54, top)], (-0.34, 0.34))
    canvas.box((-0.88, 0.2, 0.88, 0.36), _BLACK, (38, 38, 40))
    canvas.shade([[0.4], [1.3], [1.1], [1.0]], (-0.88, 0.44, 0.88, 0.58))
    for left in (-0.88, 0.5):
        canvas.box((left - 0.015, lamp - 0.015, left + 0.395, lamp + 0.185), (40, 12, 14))
        canvas.box((left, lamp, left + 0.38, lamp + 0.17), (120, 14, 16), (196, 30, 28))
        canvas.box((left + 0.08, lamp + 0.04, left + 0.3, lamp + 0.07), (206, 170, 156))
    canvas.ellipse((0, lamp + 0.16), (0.04, 0.03), (200, 202, 206))
    canvas.shade(0.5, (-0.34, lamp - 0.1, 0.34, lamp + 0.07))
    _number_plate(canvas, lamp - 0.08)
    return canvas.image


def _number_plate(canvas: Canvas, bottom: float) -> None:
    canvas.box((-0.26, bottom, 0.26, bottom + 0.11), (222, 222, 212))
    for left in (-0.22, -0.16, -0.07, -0.01, 0.05, 0.13, 0.19):
        canvas.box((left, bottom + 0.025, left + 0.03, bottom + 0.085), (60, 60, 62))


def _wheel_face() -> Pixels:
    canvas = Canvas((-1, -1, 1, 1), (64, 64))
    for radius, paint in ((0.98, (24, 24, 25)), (0.66, (176, 178, 182)), (0.56, _BLACK)):
        canvas.ellipse((0, 0), (radius, radius), paint)
    for angle in np.linspace(0, 2 * np.pi, 7, endpoint=False):
        canvas.line((0, 0), (0.6 * np.cos(angle), 0.6 * np.sin(angle)), 0.14, (184, 186, 190))
    return canvas.image
