"""The sky, and the light that it gives."""

import numpy as np

from seg_core.datasets.taxonomy import CAMVID
from seg_core.scenes.atlas import Atlas
from seg_core.scenes.canvas import noise
from seg_core.scenes.mesh import Material, Mesh, join, quad
from seg_core.scenes.render import Lighting
from seg_core.scenes.shading import SKY_DEPTH

DAYLIGHT = Lighting(
    toward_sun=(-0.46, -0.42, 0.78),
    sun=(0.56, 0.50, 0.39),
    sky=(0.76, 0.79, 0.85),
    ground=(0.50, 0.49, 0.48),
    haze_colour=(206, 216, 230),
    haze_distance=620.0,
)

_SIZE = (1024, 384)
_RADIUS = 100 * SKY_DEPTH
_PANELS = 12


def sky(atlas: Atlas, rng: np.random.Generator) -> Mesh:
    """A ring of fair-weather sky under a flat lid, too far away for any drive to shift it."""
    height = _SIZE[1]
    elevation = np.linspace(1, 0, height)[:, None, None]
    zenith, horizon = np.array([104, 158, 228]), np.array([226, 234, 243])
    clear = zenith + (horizon - zenith) * np.exp(-3.2 * elevation)

    # Clouds crowd together toward the horizon, as a level layer does in perspective.
    rows = (np.log(elevation.ravel() + 0.16) - np.log(0.16)) / np.log(1.16 / 0.16) * (height - 1)
    density = noise(rng, _SIZE, (20, 13), octaves=6)[rows.astype(int), :, None]
    cover = np.clip(0.3 + 0.65 * density, 0, 1)
    underside = np.clip(np.roll(density, 5, axis=0) - 0.7, 0, 1.5)
    clouds = 253 - underside * np.array([26, 22, 14])
    picture = clear + (clouds - clear) * cover**2 * (3 - 2 * cover) * np.minimum(12 * elevation, 1)

    # Lit as a downward face is, whatever the sun does, so that one tint cancels the lighting.
    red, green, blue = (1 / channel for channel in DAYLIGHT.ground)
    material = Material(atlas.add(picture.astype(np.uint8)), CAMVID.id_of("sky"), (red, green, blue))
    panels = []
    for panel in range(_PANELS):
        turns = np.array([panel, panel + 1, panel + 1, panel]) / _PANELS
        bearings, heights = np.pi / 2 - 2 * np.pi * turns, np.array([-0.01, -0.01, 1, 1])
        corners = _RADIUS * np.column_stack([np.cos(bearings), np.sin(bearings), heights])
        mirrored_behind = 1 - np.abs(1 - 2 * turns)
        panels.append(quad(corners, material, np.column_stack([mirrored_behind, (1, 1, 0, 0)]), (0, 0, -1)))
        lid = [corners[3], corners[2], (0, 0, _RADIUS), (0, 0, _RADIUS)]
        panels.append(quad(lid, material, np.column_stack([mirrored_behind, np.zeros(4)]), (0, 0, -1)))
    return join(panels)
