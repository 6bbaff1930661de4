"""A straight road with two tram tracks, between kerbs and pavements. The own track is centred on y = 0."""

import numpy as np

from seg_core.arrays import Floats
from seg_core.datasets.taxonomy import CAMVID
from seg_core.scenes.atlas import Atlas
from seg_core.scenes.canvas import Canvas, Extent, noise
from seg_core.scenes.mesh import Material, Mesh, join, patch, quad

ONCOMING_TRACK = 3.2
LEFT_KERB, RIGHT_KERB = 5.3, -4.0
LEFT_FRONTAGE, RIGHT_FRONTAGE = 8.9, -7.4
KERB_HEIGHT = 0.12
GAUGE = 1.435

_KERB_WIDTH = 0.18
_PARKING_EDGE = -1.85
_WHITE, _YELLOW = (196, 196, 190), (176, 156, 88)
_SHADOW_DARKNESS = 0.36


def map_extent(length: float) -> Extent:
    """The ground as a canvas seen from above: x runs upward and -y to the right."""
    return -LEFT_FRONTAGE, 0.0, -RIGHT_FRONTAGE, length


def ground(
    length: float, parking: tuple[float, float], shadows: Floats, atlas: Atlas, rng: np.random.Generator
) -> Mesh:
    """One stretch from x = 0, with a parking bay between two x on the right, and `shadows` painted in."""
    canvas = Canvas(map_extent(length), (1024, 2048), (96, 96, 98))
    _wear_asphalt(canvas, rng, length)
    _mark(canvas, length, parking)
    for track in (0.0, ONCOMING_TRACK):
        _lay_rails(canvas, -track, length)
    _pave(canvas, rng, -LEFT_KERB, -LEFT_FRONTAGE, length)
    _pave(canvas, rng, -RIGHT_KERB, -RIGHT_FRONTAGE, length)
    canvas.shade(np.tile(1 + 0.05 * rng.standard_normal((256, 1024), np.float32), (8, 1)))
    blotches = noise(rng, shadows.shape[::-1], (8, 16), octaves=6)
    canvas.shade((1 + 0.028 * blotches) * (1 - _SHADOW_DARKNESS * shadows))
    texture = atlas.add(canvas.image)

    def strip(left: tuple[float, float], right: tuple[float, float], class_name: str, inset: float = 0) -> Mesh:
        """Between two lines along x, each given as y and z. `inset` moves the texture sideways."""
        corners = np.array([(0, *left), (0, *right), (length, *right), (length, *left)])
        across = (LEFT_FRONTAGE - corners[:, 1] - inset) / (LEFT_FRONTAGE - RIGHT_FRONTAGE)
        uv = np.column_stack([across, (1, 1, 0, 0)])
        return quad(corners, Material(texture, CAMVID.id_of(class_name)), uv)

    lawn = Canvas((0, 0, 1, 1), (128, 256), (70, 88, 44))
    lawn.shade(1 + 0.14 * noise(rng, lawn.size, (16, 32), octaves=4))
    grass = Material(atlas.add(lawn.image), CAMVID.id_of("tree"))
    left_top, right_top = (LEFT_KERB + 0.03, KERB_HEIGHT), (RIGHT_KERB - 0.03, KERB_HEIGHT)
    return join(
        [
            patch((0, length), (LEFT_FRONTAGE, 200), KERB_HEIGHT, grass),
            strip((LEFT_FRONTAGE, KERB_HEIGHT), left_top, "sidewalk"),
            strip(left_top, (LEFT_KERB, 0), "sidewalk", inset=0.06).tinted(0.62),
            strip((LEFT_KERB, 0), (RIGHT_KERB, 0), "road"),
            strip((RIGHT_KERB, 0), right_top, "sidewalk", inset=-0.06).tinted(0.8),
            strip(right_top, (RIGHT_FRONTAGE, KERB_HEIGHT), "sidewalk"),
            patch((0, length), (-200, RIGHT_FRONTAGE), KERB_HEIGHT, grass),
        ]
    )


def _wear_asphalt(canvas: Canvas, rng: np.random.Generator, length: float) -> None:
    streaks = noise(rng, (256, 64), (40, 4), octaves=3)
    canvas.shade(1 + 0.025 * np.vstack([streaks, streaks[::-1]]))  # Mirrored, so that stretches join up.
    for track in (0.0, -ONCOMING_TRACK):
        canvas.shade([[1, 1.06, 1.02, 0.91, 1.02, 1.06, 1]], (track - 1.5, 0, track + 1.5, length))
    for _ in range(6):
        left, start = rng.uniform(-LEFT_KERB, -RIGHT_KERB - 1.5), rng.uniform(0, length - 6)
        repair = left, start, left + rng.uniform(0.6, 1.4), start + rng.uniform(1.5, 5)
        canvas.shade(rng.uniform(0.88, 0.96), repair)
    for start in np.arange(9, length, 24).tolist():
        canvas.ellipse((1.3, start), (0.32, 0.32), (66, 64, 63))
        canvas.ellipse((1.3, start), (0.27, 0.27), (84, 81, 78))


def _mark(canvas: Canvas, length: float, parking: tuple[float, float]) -> None:
    centre = -ONCOMING_TRACK / 2
    for start in np.arange(0, length, 6).tolist():
        canvas.box((centre - 0.06, start, centre + 0.06, start + 3), _WHITE)
    for start in np.arange(*parking, 1.5).tolist():
        canvas.box((-_PARKING_EDGE - 0.05, start, -_PARKING_EDGE + 0.05, start + 0.8), _WHITE)
    for end in parking:
        canvas.box((-_PARKING_EDGE, end - 0.06, -RIGHT_KERB, end + 0.06), _WHITE)
    for gap in (0.28, 0.46):
        canvas.box((-LEFT_KERB + gap, 0, -LEFT_KERB + gap + 0.08, length), _YELLOW)
        for start, end in ((0, parking[0]), (parking[1], length)):
            canvas.box((-RIGHT_KERB - gap - 0.08, start, -RIGHT_KERB - gap, end), _YELLOW)


def _lay_rails(canvas: Canvas, centre: float, length: float) -> None:
    for side in (-1, 1):
        # Outward from the gauge line: the sealed joint, the groove and the polished head.
        for inner, outer, paint in (
            (-0.08, 0.1, (94, 92, 90)),
            (-0.035, 0, (40, 37, 35)),
            (0, 0.06, (176, 178, 184)),
        ):
            left, right = sorted(centre + side * (GAUGE / 2 + offset) for offset in (inner, outer))
            canvas.box((left, 0, right, length), paint)


def _pave(canvas: Canvas, rng: np.random.Generator, kerb: float, frontage: float, length: float) -> None:
    inward = np.sign(frontage - kerb)

    def band(start: float, end: float) -> Extent:
        return min(start, end), 0, max(start, end), length

    canvas.shade(0.72, band(kerb - 0.14 * inward, kerb))
    canvas.box(band(kerb, frontage), (136, 130, 122))
    canvas.shade(_slabs(rng, 6, round(length / 0.75)), band(kerb + _KERB_WIDTH * inward, frontage))
    canvas.box(band(kerb, kerb + _KERB_WIDTH * inward), (158, 156, 150))
    canvas.shade(_slabs(rng, 1, round(length)), band(kerb, kerb + _KERB_WIDTH * inward))
    canvas.shade([[1.0, 0.7][:: int(inward)]], band(frontage - 0.6 * inward, frontage))


def _slabs(rng: np.random.Generator, across: int, along: int) -> Floats:
    """The brightness of paving in staggered courses, with dark joints."""
    width, length = 24, 16
    slabs: Floats = np.kron(rng.normal(1, 0.05, (along, across)), np.ones((length, width)))
    slabs[::length] *= 0.62
    slabs[:, ::width] *= 0.68
    for course in range(1, across, 2):
        columns = slice(course * width, (course + 1) * width)
        slabs[:, columns] = np.roll(slabs[:, columns], length // 2, axis=0)
    return slabs
