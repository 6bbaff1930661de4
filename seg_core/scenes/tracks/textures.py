"""Stones, grass and blotches, made once.

Stones and blades stand up from the ground, so a grazing view shrinks them without flattening them. They are
therefore kept as the camera sees them, at a range of sizes, and not as a map of the ground.
"""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from seg_core.arrays import Floats
from seg_core.scenes.canvas import noise

STONES, GRASS = 0, 1
LARGEST_GRAIN = 12
"""Pixels across one stone or tuft at level 0. Two levels on, it is half that."""
LEVELS, TILE_HEIGHT, TILE_WIDTH = 7, 128, 256

_WIDTH, _HEIGHT = 1024, 512


@cache
def grains() -> Floats:
    """By material, level, row, column and channel: the departure from the mean colour, of deviation 1."""
    rng = np.random.default_rng(0)
    tiles = np.empty((2, LEVELS, TILE_HEIGHT, TILE_WIDTH, 3), np.float32)
    for material, picture in ((STONES, _stones(rng)), (GRASS, _grass(rng))):
        for level in range(LEVELS):
            scale = 0.5 ** (level / 2)
            small = cv2.resize(picture.astype(np.float32), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            tile = np.tile(small, (2, 2, 1))[:TILE_HEIGHT, :TILE_WIDTH]
            tiles[material, level] = (tile - tile.mean((0, 1))) / tile.std()
    return tiles


@cache
def blotches() -> Floats:
    """Three independent maps of smooth noise, to lay on the ground."""
    rng = np.random.default_rng(1)
    return np.dstack([noise(rng, (512, 512), (16, 16), octaves=5) for _ in range(3)])


def _stones(rng: Generator) -> Floats:
    picture = np.full((_HEIGHT, _WIDTH, 3), 40, np.uint8)
    count = 14000
    angles = np.linspace(0, 2 * np.pi, 5, endpoint=False) + rng.uniform(0, 7, (count, 1))
    radii = LARGEST_GRAIN * rng.uniform(0.3, 0.8, (count, 1)) * rng.uniform(0.6, 1.3, (count, 5))
    outlines = np.dstack([np.cos(angles) * radii, 0.7 * np.sin(angles) * radii])
    centres = rng.uniform(0, (_WIDTH, _HEIGHT), (count, 1, 2))
    colours = 115 * np.exp(rng.normal(0, 0.24, (count, 1)) + rng.normal(0, 0.05, (count, 1)) * [1, 0, -1])
    for outline, centre, colour in zip(outlines, centres, colours, strict=True):
        # Its shadow, its flank and its lit face.
        for size, drop, brightness in ((1, 2.5, 0.35), (1, 0, 0.85), (0.7, -1.2, 1.2)):
            corners = (outline * size + centre + (0, drop)).astype(np.int32)
            cv2.fillConvexPoly(picture, corners, (colour * brightness).tolist())
    return picture


def _grass(rng: Generator) -> Floats:
    picture = np.full((_HEIGHT, _WIDTH, 3), 50, np.uint8)
    count = 30000
    roots = rng.uniform(0, (_WIDTH, _HEIGHT), (count, 2)).astype(int)
    tips = roots + rng.normal((0, -1.2 * LARGEST_GRAIN), 5, (count, 2)).astype(int)
    tufts = noise(rng, (_WIDTH, _HEIGHT), (24, 20), octaves=3)[roots[:, 1], roots[:, 0], None]
    colours = 110 * np.exp(0.2 * tufts + rng.normal(0, 0.3, (count, 1)) + rng.normal(0, 0.12, (count, 1)) * [1, 0, 1])
    for root, tip, colour in zip(roots.tolist(), tips.tolist(), colours.tolist(), strict=True):
        cv2.line(picture, root, tip, colour, 2)
    return picture
