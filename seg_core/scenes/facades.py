"""The painted fronts and side walls of houses."""

from dataclasses import dataclass

import numpy as np

from seg_core.arrays import Pixels
from seg_core.scenes.canvas import Canvas, Extent, Paint, noise, pick

GROUND_FLOOR = 3.7
STOREY = 2.9

_SHOP_PAINTS = ((28, 58, 46), (92, 26, 30), (26, 38, 70), (36, 36, 38), (196, 190, 174), (52, 78, 92))
_FRAME = (214, 212, 204)


@dataclass(frozen=True)
class House:
    width: float
    storeys: int
    """Above the ground floor."""
    wall: Paint
    is_brick: bool
    shop: str = ""
    """The name over the ground floor, if that is a shop."""

    @property
    def height(self) -> float:
        return GROUND_FLOOR + self.storeys * STOREY + 0.4

    @property
    def bays(self) -> int:
        return round(self.width / 2.3)


def front(house: House, rng: np.random.Generator, seen_from_left: bool) -> Pixels:
    canvas = _wall(house, rng, house.width, 448)
    bay = house.width / house.bays
    half_width, window_height = rng.uniform(0.48, 0.62), rng.uniform(1.6, 1.9)
    surround = np.array(house.wall) * 1.12 if rng.random() < 0.4 else np.array((196, 188, 170))
    door_bay = rng.integers(house.bays)
    for index in range(house.bays):
        left, right = (index + 0.5) * bay - half_width, (index + 0.5) * bay + half_width
        for storey in range(house.storeys):
            sill = GROUND_FLOOR + storey * STOREY + 0.65
            opening = left, sill, right, sill + window_height - 0.12 * storey
            _window(canvas, rng, opening, surround, seen_from_left)
        if not house.shop and index == door_bay:
            _door(canvas, (left, 0.15, right, 2.9), pick(rng, _SHOP_PAINTS), surround)
        elif not house.shop:
            _window(canvas, rng, (left, 1.1, right, 2.95), surround, seen_from_left)
    if house.shop:
        _shop(canvas, rng, house.width, house.shop)
    canvas.box((0.06, 0, 0.17, house.height), (44, 44, 46))
    for ledge in (GROUND_FLOOR, house.height - 0.3):
        canvas.shade([[0.55], [1.0]], (0, ledge - 0.45, house.width, ledge))
    return _weathered(canvas, rng)


def side(house: House, rng: np.random.Generator, depth: float) -> Pixels:
    canvas = _wall(house, rng, depth, 288)
    for left in np.arange(1.8, depth - 1.5, 3.2).tolist():
        for storey in range(house.storeys + 1):
            sill = 1.4 + storey * STOREY
            _window(canvas, rng, (left, sill, left + 1.0, sill + 1.6), (190, 184, 168), True)
    return _weathered(canvas, rng)


def _wall(house: House, rng: np.random.Generator, width: float, pixels: int) -> Canvas:
    canvas = Canvas((0, 0, width, house.height), (pixels, pixels), house.wall)
    if house.is_brick:
        bricks = noise(rng, canvas.size, (int(width / 0.16), pixels // 3))
        bricks[::3] += 1.0
        canvas.shade(1 + 0.1 * bricks)
    else:
        for joint in np.arange(0.8, GROUND_FLOOR, 0.42).tolist():
            canvas.shade(0.78, (0, joint, width, joint + 0.04))
    canvas.shade(0.7, (0, 0, width, 0.6))
    return canvas


def _weathered(canvas: Canvas, rng: np.random.Generator) -> Pixels:
    size = (256, 256)
    stains = 0.045 * noise(rng, size, (4, 4), octaves=6) + 0.025 * noise(rng, size, (40, 4), octaves=2)
    # A street's walls see less of the sky the lower they are.
    canvas.shade(stains + np.linspace(1.03, 0.86, size[1])[:, None])
    return canvas.image


def _window(canvas: Canvas, rng: np.random.Generator, opening: Extent, surround: Paint, seen_from_left: bool) -> None:
    left, bottom, right, top = opening
    canvas.box((left - 0.1, top, right + 0.1, top + 0.22), surround)
    canvas.box((left - 0.12, bottom - 0.11, right + 0.12, bottom), surround)
    canvas.shade([[0.5], [0.9], [1.0]], (left - 0.12, bottom - 0.4, right + 0.12, bottom - 0.11))
    canvas.box(opening, _FRAME)
    glass = left + 0.07, bottom + 0.08, right - 0.07, top - 0.07
    canvas.box(glass, (20, 23, 27), np.array((70, 84, 102)) * rng.uniform(0.5, 1.6))
    if rng.random() < 0.35:
        canvas.box((glass[0], top - rng.uniform(0.4, 1.0), glass[2], glass[3]), (150, 148, 140))
    elif rng.random() < 0.5:
        for edge in (glass[0], glass[2] - 0.22):
            canvas.box((edge, glass[1], edge + 0.22, glass[3]), (124, 120, 112))
    middle, transom = (left + right) / 2, bottom + 0.58 * (top - bottom)
    canvas.box((middle - 0.025, bottom, middle + 0.025, top), _FRAME)
    canvas.box((left, transom, right, transom + 0.06), _FRAME)
    # From along the street, the far side of the recess shows.
    reveal = right - 0.2 if seen_from_left else left
    canvas.box((reveal, bottom, reveal + 0.2, top), np.array(surround) * 0.95)
    canvas.shade([[0.4], [1.0]], (left, top - 0.3, right, top))


def _door(canvas: Canvas, opening: Extent, paint: Paint, surround: Paint) -> None:
    left, bottom, right, top = opening
    canvas.box((left - 0.18, bottom, right + 0.18, top + 0.25), surround)
    canvas.box(opening, paint)
    canvas.box((left + 0.06, top - 0.5, right - 0.06, top - 0.06), (26, 30, 36))
    for panel in (left + 0.12, (left + right) / 2 + 0.05):
        canvas.shade(0.7, (panel, 0.45, panel + 0.35, 1.05))
        canvas.shade(0.7, (panel, 1.25, panel + 0.35, 2.2))


def _shop(canvas: Canvas, rng: np.random.Generator, width: float, name: str) -> None:
    paint = np.array(pick(rng, _SHOP_PAINTS))
    canvas.box((0.35, 0, width - 0.35, GROUND_FLOOR - 0.1), paint)
    half_name = min(0.24 * len(name), width / 2 - 1)
    lettering = (40, 36, 34) if paint.mean() > 128 else (232, 220, 184)
    canvas.text((width / 2 - half_name, 2.95, width / 2 + half_name, 3.32), name, lettering)
    posts = np.linspace(0.5, width - 0.5, round(width / 1.8) + 1).tolist()
    door = rng.integers(len(posts) - 1)
    for index in range(len(posts) - 1):
        left, right = posts[index] + 0.1, posts[index + 1] - 0.1
        glass = left, 0.3 if index == door else 0.7, right, 2.72
        canvas.box(glass, (26, 25, 25), (58, 64, 72))
        for _ in range(0 if index == door else 9):
            x, z = rng.uniform(left, right - 0.35), pick(rng, (0.72, 0.72, 1.25, 1.7))
            goods = rng.uniform(50, 140) * rng.normal((1.1, 1.0, 0.85), 0.13)
            canvas.box((x, z, x + rng.uniform(0.12, 0.35), z + rng.uniform(0.15, 0.45)), goods)
        canvas.shade(1 + 0.22 * noise(rng, (16, 16), (6, 5)), glass)
        canvas.box((left, 2.25, right, 2.31), paint * 1.2)
