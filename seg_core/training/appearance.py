"""Make one camera's daytime streets look like other cameras, places and hours."""

import cv2
import numpy as np
from numpy.random import Generator

from seg_core.arrays import UNKNOWN, Floats, Mask, Pixels, Size, size_of
from seg_core.training.classes import Labels
from seg_core.training.recipe import Augmentation

# Zenith and horizon colours: deep blue, pale blue, haze, overcast, dusk.
_DAY_SKIES = np.array(
    [
        [(45, 95, 180), (150, 185, 220)],
        [(95, 145, 205), (190, 210, 228)],
        [(110, 135, 165), (170, 180, 190)],
        [(105, 108, 115), (165, 165, 168)],
        [(50, 65, 115), (225, 160, 110)],
    ],
    np.float32,
)
_LAMP_COLOURS = np.array([(255, 250, 235), (255, 190, 100), (255, 60, 40), (120, 255, 210)], np.float32)


class Appearance:
    """Applies each change with its probability. The arguments are left as they are."""

    def __init__(self, settings: Augmentation, labels: Labels) -> None:
        self.settings = settings
        self.car = labels.named(["car"]) if settings.bonnet else UNKNOWN
        self.sky, self.plants = labels.within("sky"), labels.within("tree", "vegetation")
        self.paving = labels.within("road", "sidewalk", "drivable")

    def __call__(self, rgb: Pixels, ids: Mask, rng: Generator) -> tuple[Pixels, Mask]:
        settings = self.settings
        sky, plants, paving = (cv2.LUT(ids, table).view(bool) for table in (self.sky, self.plants, self.paving))
        # A picture that is dark already would be left with nothing to learn from.
        daylight = rgb[::8, ::8].mean() > 70
        if rng.random() < settings.ground:
            rgb = recolour_ground(rgb, paving, plants, rng)
        if daylight and rng.random() < settings.night:
            night_sky = np.array([[30.0] * 3, [60.0] * 3]) * rng.uniform(0.1, 2)
            rgb = turn_to_night(replace_sky(rgb, sky, plants, night_sky, rng), rng)
        elif rng.random() < settings.sky:
            rgb = replace_sky(rgb, sky, plants, _DAY_SKIES[rng.integers(len(_DAY_SKIES))] * rng.uniform(0.7, 1.15), rng)
        if rng.random() < settings.bonnet:
            rgb, bonnet = add_bonnet(rgb, rng)
            ids = np.where(bonnet, np.uint8(self.car), ids)
        if rng.random() < settings.colour:
            rgb = shift_colours(rgb, rng)
        if rng.random() < settings.optics:
            rgb = degrade(rgb, rng)
        return rgb, ids


def _to_bytes(values: Floats) -> Pixels:
    return np.clip(values, 0, 255).astype(np.uint8)


def _smooth_noise(size: Size, cells: Size, rng: Generator) -> Floats:
    return cv2.resize(rng.standard_normal(cells[::-1], np.float32), size, interpolation=cv2.INTER_CUBIC)


def _blend(base: Pixels, top: Pixels, where: Mask) -> Pixels:
    weight = cv2.blur(where.astype(np.float32), (3, 3))
    return cv2.blendLinear(top, base, weight, 1 - weight)


def replace_sky(rgb: Pixels, old_sky: Mask, plants: Mask, zenith_and_horizon: Floats, rng: Generator) -> Pixels:
    zenith, horizon = zenith_and_horizon + rng.normal(0, 5, (2, 3))
    coarse = (64, 48)
    descent = np.minimum(np.linspace(0, 2, coarse[1]), 1)[:, None, None]
    sky = zenith + (horizon - zenith) * descent
    clouds = _smooth_noise(coarse, (5, 8), rng) + 0.4 * _smooth_noise(coarse, (16, 24), rng)
    cover = np.clip(clouds - rng.uniform(0, 3), 0, 1)[..., None]
    sky = cv2.resize(_to_bytes(sky + cover * (1.1 * horizon.max() - sky)), size_of(rgb))
    # Burnt-out sky also shows between leaves and wires, where the labels do not say sky.
    nearby = cv2.dilate(old_sky.view(np.uint8), np.ones((9, 9), np.uint8)) > 0
    glare = cv2.inRange(rgb, np.full(3, 225), np.full(3, 255)) > 0
    return _blend(rgb, sky, old_sky | (glare & (nearby | plants)))


def recolour_ground(rgb: Pixels, paving: Mask, plants: Mask, rng: Generator) -> Pixels:
    """Asphalt becomes concrete or fresh tar, and vegetation lush or dry."""
    stone = np.exp(rng.uniform(-0.4, 0.6) + rng.normal(0, 0.03, 3) + rng.uniform(0, 0.1) * np.array([1, 0, -1]))
    leaves = np.exp(rng.uniform(-0.3, 0.4) + rng.uniform([-0.2, 0, -0.4], [0.3, 0.2, 0]))
    rgb = _blend(rgb, cv2.transform(rgb, np.diag(stone)), paving)
    return _blend(rgb, cv2.transform(rgb, np.diag(leaves)), plants)


def turn_to_night(rgb: Pixels, rng: Generator) -> Pixels:
    """Little ambient light, a headlight pool and glaring lamps."""
    x, y = np.meshgrid(np.linspace(0, 1, 120, dtype=np.float32), np.linspace(0, 1, 90, dtype=np.float32))
    beam = np.exp(-(((x - rng.uniform(0.4, 0.6)) / rng.uniform(0.2, 0.5)) ** 2) - ((y - 0.85) / 0.22) ** 2)
    light = rng.uniform(0.08, 0.4) * np.exp(0.5 * _smooth_noise((120, 90), (6, 4), rng))
    light = light + rng.uniform(0.2, 1.2) * beam
    tint = 1 - rng.uniform(-0.1, 1) * np.array([0, 0.18, 0.45])
    glow = np.full((*x.shape, 3), rng.uniform(0, 18), np.float32)
    for _ in range(rng.integers(8)):
        distance = ((x - rng.random()) ** 2 + (y - rng.uniform(0.1, 0.6)) ** 2) / rng.uniform(0.003, 0.012) ** 2
        glow += (1.5 / (1 + distance))[..., None] * _LAMP_COLOURS[rng.integers(len(_LAMP_COLOURS))]
    gain = cv2.resize(_to_bytes(128 * light[..., None] * tint), size_of(rgb))
    return cv2.add(cv2.multiply(rgb, gain, scale=1 / 128), cv2.resize(_to_bytes(glow), size_of(rgb)))


def add_bonnet(rgb: Pixels, rng: Generator) -> tuple[Pixels, Mask]:
    """The camera's own vehicle, along the lower edge, and where it lies. It is a car, not free road."""
    width, height = size_of(rgb)
    across = np.linspace(-1, 1, width) + rng.uniform(-0.3, 0.3)
    edge = height * (1 - rng.uniform(0.06, 0.28) + rng.uniform(0, 0.1) * across**2)
    below = (np.arange(height)[:, None] - edge).astype(np.float32)
    paint = rng.uniform(5, 70) * np.exp(rng.normal(0, 0.2, 3))
    shading = np.exp(0.3 * _smooth_noise((60, 45), (4, 14), rng))[..., None]
    reflection = cv2.blur(rgb[::-1], (int(rng.integers(5, 40)), 5))
    body = cv2.addWeighted(
        cv2.resize(_to_bytes(paint * shading), (width, height)), 1, reflection, rng.uniform(0, 0.3), 0
    )
    # Behind a windscreen, the dark dashboard hides the near part of the bonnet.
    dashboard = below > rng.uniform(0.03, 0.3) * height
    body[dashboard] = body[dashboard] // 3
    return _blend(rgb, body, below > 0), below > 0


def shift_colours(rgb: Pixels, rng: Generator) -> Pixels:
    """Another sensor's saturation, white balance, exposure and tone curve."""
    saturation = 0 if rng.random() < 0.05 else rng.uniform(0.4, 1.7)
    mixing = saturation * np.eye(3) + (1 - saturation) / 3
    balance = np.exp(rng.uniform(-0.4, 0.35) + rng.normal(0, 0.07, 3))
    rgb = cv2.transform(rgb, balance[:, None] * (mixing + rng.normal(0, 0.025, (3, 3))))
    black, white = max(0, rng.uniform(-30, 40)), min(255, rng.uniform(190, 320))
    curve = black + (white - black) * np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.5, 0.35))
    return cv2.LUT(rgb, _to_bytes(curve))


def degrade(rgb: Pixels, rng: Generator) -> Pixels:
    """Defocus, motion blur or sharpening, and then noise."""
    choice = rng.random()
    if choice < 0.4:
        rgb = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.4, 1.5))
    elif choice < 0.55:
        rgb = cv2.blur(rgb, (int(rng.choice([3, 5, 7])), 1))
    elif choice < 0.8:
        rgb = cv2.addWeighted(rgb, 2, cv2.GaussianBlur(rgb, (3, 3), 0), -1, 0)
    grain = rng.integers(0, 256, rgb.shape, np.uint8)
    strength = rng.uniform(0, 0.3) ** 2
    return cv2.addWeighted(rgb, 1, grain, strength, -128 * strength)
