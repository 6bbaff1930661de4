"""What stands still in the demo's street: one block, repeated along x."""

from collections.abc import Iterator

import numpy as np

from seg_core.frames.camera import Pose
from seg_core.scenes import cars, furniture
from seg_core.scenes.atlas import Atlas
from seg_core.scenes.buildings import building
from seg_core.scenes.canvas import Paint
from seg_core.scenes.facades import House
from seg_core.scenes.ground import (
    KERB_HEIGHT,
    LEFT_FRONTAGE,
    LEFT_KERB,
    RIGHT_FRONTAGE,
    RIGHT_KERB,
    ground,
    map_extent,
)
from seg_core.scenes.mesh import Mesh, join
from seg_core.scenes.plants import Nursery
from seg_core.scenes.render import Scene
from seg_core.scenes.shadows import cast_shadows, contact_shadow
from seg_core.scenes.sky import DAYLIGHT

BLOCK_LENGTH = 72.0
BLOCKS = 6

# Parked cars and trimmings are a few pixels wide beyond this, and most of the triangles.
_DETAILED_BLOCKS = 4
_PARK = (14.0, 38.0)
_PARKING_BAY = (10.0, 34.0)
_RAILING_PANEL = 2.4

_RED_BRICK, _BROWN_BRICK, _BUFF_BRICK = (140, 84, 66), (116, 88, 72), (176, 152, 116)
_CREAM, _WHITEWASH, _STONE = (204, 190, 160), (206, 204, 196), (168, 160, 146)
_LEFT_HOUSES = (
    House(9.0, 2, _BUFF_BRICK, is_brick=True, shop="GROCER"),
    House(8.0, 1, _WHITEWASH, is_brick=False, shop="CAFE"),
    House(11.0, 2, _RED_BRICK, is_brick=True),
    House(10.0, 3, _STONE, is_brick=False, shop="OPTICIAN"),
    House(10.0, 2, _BROWN_BRICK, is_brick=True, shop="CYCLES"),
)
_RIGHT_HOUSES = (
    House(11.0, 2, _RED_BRICK, is_brick=True, shop="BOOKS & MAPS"),
    House(10.0, 2, _CREAM, is_brick=False, shop="PHARMACY"),
    House(9.0, 1, _BROWN_BRICK, is_brick=True, shop="FLOWERS"),
    House(12.0, 2, _WHITEWASH, is_brick=False),
    House(10.0, 3, _BUFF_BRICK, is_brick=True, shop="BAKERY"),
    House(9.0, 1, _RED_BRICK, is_brick=True),
    House(11.0, 2, _STONE, is_brick=False, shop="TAILOR"),
)


def street(atlas: Atlas, rng: np.random.Generator) -> Mesh:
    """`BLOCKS` blocks from x = 0 on, and one before them whose last houses reach past it."""
    shells, trimmings = zip(*_houses(atlas, rng), strict=True)
    outline = join([*shells, *_greenery(atlas, rng), *_furniture(atlas)])
    detail = join([*trimmings, *_parked_cars(atlas)])
    # Shadows reach over from the neighbouring blocks.
    casters = _repeated(join([outline, detail]), range(-1, 2))
    shadows = cast_shadows(Scene(casters, atlas, DAYLIGHT), map_extent(BLOCK_LENGTH), (256, 1024))
    floor = ground(BLOCK_LENGTH, _PARKING_BAY, shadows, atlas, rng)
    return join([_repeated(join([outline, floor]), range(-1, BLOCKS)), _repeated(detail, range(_DETAILED_BLOCKS))])


def grounded_car(body: cars.Body, paint: Paint, atlas: Atlas) -> Mesh:
    shadow = contact_shadow(atlas, 2 * body.half_length + 0.2, 1.95, darkness=0.88)
    return join([cars.car(body, paint, atlas), shadow])


def _repeated(mesh: Mesh, blocks: range) -> Mesh:
    return join(mesh.placed(Pose(x=block * BLOCK_LENGTH)) for block in blocks)


def _houses(atlas: Atlas, rng: np.random.Generator) -> Iterator[tuple[Mesh, Mesh]]:
    for houses, x, is_left in ((_LEFT_HOUSES, _PARK[1], True), (_RIGHT_HOUSES, 0.0, False)):
        for house in houses:
            pose = Pose(x, LEFT_FRONTAGE) if is_left else Pose(x + house.width, RIGHT_FRONTAGE, yaw=np.pi)
            shell, trimmings = building(house, atlas, rng, seen_from_left=is_left)
            yield shell.placed(pose), trimmings.placed(pose)
            x += house.width


def _greenery(atlas: Atlas, rng: np.random.Generator) -> Iterator[Mesh]:
    nursery, (start, end) = Nursery(atlas, rng), _PARK
    for x, behind_railing, height in ((5, 1.6, 10.0), (13, 2.4, 11.5), (20, 1.8, 9.5)):
        yield nursery.tree(height).placed(Pose(start + x, LEFT_FRONTAGE + behind_railing, KERB_HEIGHT))
    for behind_railing in (11.0, 16.0):
        yield nursery.shrub(6.0).placed(Pose(end - 2, LEFT_FRONTAGE + behind_railing))
    for x in np.arange(start + 1.5, end, 3.0).tolist():
        yield nursery.shrub(rng.uniform(1.9, 2.8)).placed(Pose(x, LEFT_FRONTAGE + rng.uniform(2.2, 3.2)))
    yield nursery.tree(7.5).tinted(0.9).placed(Pose(55.0, RIGHT_KERB - 0.6, KERB_HEIGHT))


def _furniture(atlas: Atlas) -> Iterator[Mesh]:
    left, right = LEFT_KERB + 0.45, RIGHT_KERB - 0.45
    for y, reach, positions in ((left, 1.7, (26.0, 62.0)), (right, -1.7, (8.0, 41.0))):
        lamp = furniture.lamp_post(atlas, reach)
        yield from (lamp.placed(Pose(x, y, KERB_HEIGHT)) for x in positions)
    for draw, x, y in (
        (furniture.parking, 17.0, right),
        (furniture.speed_limit, 35.0, right),
        (furniture.warning, 47.0, left),
        (furniture.traffic_light, 67.0, right),
        (furniture.traffic_light, 67.0, left),
    ):
        yield furniture.sign_post(atlas, draw).placed(Pose(x, y, KERB_HEIGHT))
    panel = furniture.railing(atlas, _RAILING_PANEL)
    for x in np.arange(_PARK[0], _PARK[1] - 0.1, _RAILING_PANEL).tolist():
        yield panel.placed(Pose(x, LEFT_FRONTAGE, KERB_HEIGHT))


def _parked_cars(atlas: Atlas) -> Iterator[Mesh]:
    for body, paint, x in (
        (cars.HATCHBACK, (150, 26, 30), 13.2),
        (cars.SALOON, (168, 172, 178), 19.0),
        (cars.ESTATE, (30, 46, 84), 25.0),
        (cars.HATCHBACK, (208, 208, 204), 30.8),
    ):
        # They stand in the shadow of the houses.
        yield grounded_car(body, paint, atlas).tinted((0.8, 0.82, 0.86)).placed(Pose(x, RIGHT_KERB + 1.05))
