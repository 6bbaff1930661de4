"""Trees and shrubs: clumps of painted leaves around branches."""

import cv2
import numpy as np

from seg_core.arrays import Floats, Pixels
from seg_core.datasets.taxonomy import CAMVID
from seg_core.scenes.atlas import Atlas
from seg_core.scenes.canvas import Canvas, noise, pick
from seg_core.scenes.mesh import Material, Mesh, column, join, quad

_TREE = CAMVID.id_of("tree")
_CLUMP_PIXELS = 256
_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


class Nursery:
    """Grows plants at the origin, all from the same few textures."""

    def __init__(self, atlas: Atlas, rng: np.random.Generator) -> None:
        self._rng = rng
        self._clumps = [atlas.add(_clump(rng)) for _ in range(3)]
        bark = Canvas((0, 0, 1, 1), (32, 128), (72, 64, 54))
        bark.shade(1 + 0.2 * noise(rng, bark.size, (12, 12), octaves=3))
        self._bark = Material(atlas.add(bark.image), _TREE)

    def tree(self, height: float) -> Mesh:
        fork, girth = 0.3 * height, 0.02 * height
        centre, radii = np.array([0, 0, 0.65 * height]), np.array([0.22, 0.22, 0.25]) * height
        trunk = [(0, 0, z, girth * taper, girth * taper) for z, taper in ((0, 1.3), (0.5, 1), (fork, 0.85))]
        parts = [column(trunk, self._bark)]
        for bearing in self._rng.uniform(0, 2 * np.pi) + np.arange(4) * np.pi / 2:
            x, y = radii[0] * np.cos(bearing), radii[1] * np.sin(bearing)
            limb = [
                (0, 0, fork - 0.4, 0.7 * girth, 0.7 * girth),
                (0.35 * x, 0.35 * y, 0.44 * height, 0.45 * girth, 0.45 * girth),
                (0.6 * x, 0.6 * y, 0.7 * height, 0.15 * girth, 0.15 * girth),
            ]
            parts.append(column(limb, self._bark, sides=4))
        return join([*parts, self._foliage(centre, radii, 0.18 * height, 13)])

    def shrub(self, height: float) -> Mesh:
        return self._foliage(np.array([0, 0, 0.42 * height]), np.array([0.4, 0.3, 0.2]) * height, height / 2, 3)

    def _foliage(self, centre: Floats, radii: Floats, clump_radius: float, count: int) -> Mesh:
        rng = self._rng
        hue = rng.uniform((0.88, 0.97, 0.85), (1.12, 1.08, 1.05))
        clumps = []
        for index in range(count):
            # A golden-angle spiral spreads the clumps evenly over the crown.
            up, bearing = 1 - (2 * index + 1) / count, 2.4 * index + rng.uniform(0, 0.9)
            outward = np.append(np.sqrt(1 - up**2) * np.array([np.cos(bearing), np.sin(bearing)]), up)
            yaw, spin = rng.uniform(-0.4, 0.4, 2)
            right, top = np.array([np.sin(yaw), -np.cos(yaw), 0]), np.array([0, 0, 1])
            axes = [np.cos(spin) * right + np.sin(spin) * top, np.cos(spin) * top - np.sin(spin) * right]
            offsets = outward * radii * rng.uniform(0.7, 1.05) + clump_radius * _CORNERS @ axes
            material = Material(pick(rng, self._clumps), _TREE)
            clumps.append(quad(centre + offsets, material, normals=outward).tinted(hue * rng.uniform(0.85, 1.1)))
        return join(clumps)


def _clump(rng: np.random.Generator) -> Pixels:
    """Sprays of leaves, painted from the dark inside out and lighter on top."""
    image = np.zeros((_CLUMP_PIXELS, _CLUMP_PIXELS, 4), np.uint8)
    sprays, leaves = 64, 48
    for spray in range(sprays):
        bearing, reach = rng.uniform(0, 2 * np.pi), 0.385 * np.sqrt(rng.random())
        scatter = np.clip(rng.normal(0, (0.046, 0.032), (leaves, 2)), -0.1, 0.1)
        centres = (0.5 + reach * np.array([np.cos(bearing), np.sin(bearing)]) + scatter) * _CLUMP_PIXELS
        light = (0.4 + 0.7 * spray / sprays) * (1 - 6 * scatter[:, 1]) * rng.uniform(0.7, 1.3, leaves)
        colours = np.column_stack([light[:, None] * (92, 112, 60) + (7, 9, 8), np.full(leaves, 255)])
        for centre, colour in zip(centres.astype(int).tolist(), colours.tolist(), strict=True):
            cv2.ellipse(image, centre, (3, 1), rng.uniform(0, 180), 0, 360, colour, cv2.FILLED)
    return image
