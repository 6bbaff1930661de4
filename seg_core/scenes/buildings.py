"""Houses, and the town behind them."""

from itertools import pairwise

import numpy as np

from seg_core.datasets.taxonomy import CAMVID
from seg_core.frames.camera import Pose
from seg_core.scenes import facades
from seg_core.scenes.atlas import Atlas
from seg_core.scenes.canvas import Canvas, Paint, noise, pick
from seg_core.scenes.facades import GROUND_FLOOR, STOREY, House
from seg_core.scenes.mesh import Material, Mesh, box, card, join, quad

_BUILDING = CAMVID.id_of("building")
_DEPTH = 9.0
_ROOFS = ((78, 80, 88), (112, 76, 62), (92, 88, 84))


def building(house: House, atlas: Atlas, rng: np.random.Generator, seen_from_left: bool) -> tuple[Mesh, Mesh]:
    """The shell and the trimmings of a house whose front runs along x from the origin and faces -y."""
    width, eaves = house.width, house.height
    ridge, middle = eaves + rng.uniform(2.4, 3.4), _DEPTH / 2
    front = Material(atlas.add(facades.front(house, rng, seen_from_left)), _BUILDING)
    side = Material(atlas.add(facades.side(house, rng, _DEPTH)), _BUILDING)
    roof = Material(atlas.add(_courses(rng, pick(rng, _ROOFS)).image), _BUILDING)
    masonry = Material(atlas.add(_courses(rng, house.wall).image), _BUILDING)

    shell = [
        quad([(0, 0, 0), (width, 0, 0), (width, 0, eaves), (0, 0, eaves)], front),
        quad([(0, -0.3, eaves), (width, -0.3, eaves), (width, middle, ridge), (0, middle, ridge)], roof),
        quad([(width, _DEPTH, eaves), (0, _DEPTH, eaves), (0, middle, ridge), (width, middle, ridge)], roof),
    ]
    for x, left, right in ((0, _DEPTH, 0), (width, 0, _DEPTH)):
        shell.append(quad([(x, left, 0), (x, right, 0), (x, right, eaves), (x, left, eaves)], side))
        gable = [(x, left, eaves), (x, right, eaves), (x, middle, ridge), (x, middle, ridge)]
        shell.append(quad(gable, masonry, uv=[(0, 1), (1, 1), (0.5, 0), (0.5, 0)]))
    shell.append(box((0.1, 0.75), (1.2, 2.7), (eaves, ridge + 0.2), masonry))

    stone = Material(atlas.add(_courses(rng, (190, 184, 170), contrast=0.03).image), _BUILDING)
    trimmings = [
        box((-0.05, width + 0.05), (-0.3, 0), (eaves - 0.3, eaves), stone),
        box((0.02, width - 0.02), (-0.16, 0), (GROUND_FLOOR - 0.08, GROUND_FLOOR + 0.1), stone),
        *(box((0.3, 0.55), (y, y + 0.24), (ridge + 0.2, ridge + 0.7), roof) for y in (1.35, 1.85, 2.3)),
    ]
    if house.shop:
        trimmings += [box((x, x + 0.3), (-0.14, 0), (0, GROUND_FLOOR), stone) for x in (0.1, width - 0.4)]
    if rng.random() < 0.5:
        trimmings.append(_oriel(house, front, stone, int(rng.integers(1, house.bays - 1))))
    return join(shell), join(trimmings)


def skyline(atlas: Atlas, rng: np.random.Generator) -> Mesh:
    """Distant blocks and a spire, to close the end of a street."""
    canvas = Canvas((-60, 0, 60, 60), (256, 128))
    for left in range(-60, 60, 9):
        top = rng.uniform(19, 27)
        canvas.box((left, 0, left + 11, top), np.array((130, 120, 110)) * rng.uniform(0.6, 1.2))
        for floor in np.arange(2, top - 2, 3.5).tolist():
            canvas.shade(0.6, (left + 1, floor, left + 10, floor + 1.5))
    canvas.box((-6, 0, 2, 36), (112, 104, 94))
    for sill in (8, 19, 28):
        canvas.box((-3.2, sill, -0.8, sill + 5), (36, 36, 40))
    canvas.polygon([(-5.5, 36), (1.5, 36), (-2, 58)], (76, 80, 84))
    return card(canvas.extent, Material(atlas.add(canvas.image), _BUILDING)).placed(Pose(z=-1.0))


def _oriel(house: House, front: Material, stone: Material, bay: int) -> Mesh:
    """One bay of the upper floors, standing out from the front and showing its windows on three sides."""
    left, right = np.array([bay, bay + 1]) * house.width / house.bays
    bottom, top = GROUND_FLOOR + 0.1, GROUND_FLOOR + house.storeys * STOREY - 0.15
    uv = np.array([(left, bottom), (right, bottom), (right, top), (left, top)]) / (house.width, -house.height)
    outline = [(left, 0), (left + 0.3, -0.75), (right - 0.3, -0.75), (right, 0)]
    walls = [
        quad([(*start, bottom), (*end, bottom), (*end, top), (*start, top)], front, np.add(uv, (0, 1)))
        for start, end in pairwise(outline)
    ]
    return join([*walls, *(box((left, right), (-0.8, 0), (z - 0.08, z + 0.08), stone) for z in (bottom, top))])


def _courses(rng: np.random.Generator, paint: Paint, contrast: float = 0.07) -> Canvas:
    canvas = Canvas((0, 0, 1, 1), (64, 64), paint)
    canvas.shade(1 + contrast * (noise(rng, canvas.size, (24, 48)) + 0.6 * noise(rng, canvas.size, (4, 4))))
    return canvas
