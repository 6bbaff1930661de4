"""Walking people."""

from dataclasses import dataclass

import numpy as np

from seg_core.datasets.taxonomy import CAMVID
from seg_core.scenes.atlas import Atlas
from seg_core.scenes.canvas import Canvas, Paint, noise, pick
from seg_core.scenes.mesh import Material, Mesh, column, join

_PEDESTRIAN = CAMVID.id_of("pedestrian")
_TROUSERS = ((34, 42, 62), (28, 28, 31), (52, 66, 92), (58, 54, 50))
_SKINS = ((206, 160, 134), (170, 120, 92), (112, 76, 58))
_HAIRS = ((30, 25, 22), (68, 46, 30), (128, 102, 66))

# Level sections from the top down: x, y, z, radius in x, radius in y.
_HEAD = (
    (0.0, 0, 1.76, 0.02, 0.02),
    (0.0, 0, 1.73, 0.08, 0.068),
    (0.01, 0, 1.66, 0.105, 0.088),
    (0.02, 0, 1.56, 0.085, 0.072),
    (0.0, 0, 1.48, 0.055, 0.055),
)
_TORSO = (
    (0.0, 0, 1.52, 0.07, 0.075),
    (0.0, 0, 1.44, 0.11, 0.21),
    (0.01, 0, 1.28, 0.145, 0.21),
    (0.0, 0, 1.06, 0.13, 0.185),
    (0.0, 0, 0.82, 0.15, 0.21),
)


@dataclass(frozen=True)
class Outfit:
    head: Material
    coat: Material
    sleeve: Material
    leg: Material


def outfit(coat: Paint, atlas: Atlas, rng: np.random.Generator) -> Outfit:
    skin, hair = pick(rng, _SKINS), pick(rng, _HAIRS)
    head, torso, sleeve, leg = (
        Canvas((0, 0, 1, 1), (32, 32), paint) for paint in (skin, coat, coat, pick(rng, _TROUSERS))
    )
    # A texture's left and right edges meet at the front.
    head.box((0, 0.58, 1, 1), hair)
    head.box((0.2, 0.2, 0.8, 1), hair)
    torso.shade(0.45, (0, 0, 0.03, 1))
    sleeve.box((0, 0, 1, 0.26), skin)
    leg.box((0, 0, 1, 0.22), (26, 24, 24))
    materials = []
    for canvas in (head, torso, sleeve, leg):
        canvas.shade(1 + 0.14 * noise(rng, canvas.size, (6, 8), octaves=2))
        materials.append(Material(atlas.add(canvas.image), _PEDESTRIAN))
    return Outfit(*materials)


def walker(clothes: Outfit, phase: float) -> Mesh:
    """A person on the origin who walks along x. One turn of `phase`, in radians, is two steps."""
    parts = [column(_HEAD, clothes.head), column(_TORSO, clothes.coat, sides=8)]
    for side in (-1, 1):
        swing, lift = side * np.sin(phase), max(side * np.cos(phase), 0.0)
        foot, raised = 0.32 * swing - 0.06 * lift, 0.1 * lift
        leg = [
            (0.0, side * 0.095, 0.92, 0.11, 0.105),
            (0.19 * swing + 0.13 * lift, side * 0.1, 0.5 + raised / 3, 0.078, 0.075),
            (foot, side * 0.09, 0.1 + raised, 0.058, 0.055),
            (foot + 0.05, side * 0.09, raised, 0.14, 0.055),
        ]
        arm = [
            (0.0, side * 0.19, 1.45, 0.05, 0.04),
            (-0.02 * swing, side * 0.225, 1.36, 0.068, 0.06),
            (-0.1 * swing - 0.02, side * 0.26, 1.12, 0.056, 0.052),
            (-0.2 * swing + 0.05, side * 0.265, 0.89, 0.044, 0.04),
            (-0.23 * swing + 0.07, side * 0.26, 0.78, 0.03, 0.02),
        ]
        parts += [column(leg, clothes.leg, sides=5), column(arm, clothes.sleeve, sides=4)]
    return join(parts)
