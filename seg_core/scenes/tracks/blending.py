"""Make a painted layer belong to a photograph: its light, its blur and its noise."""

import cv2
import numpy as np
from numpy.random import Generator

from seg_core.arrays import Floats, Mask, Pixels, size_of
from seg_core.compiling import compiled
from seg_core.scenes.tracks.bands import View

_MOST_NOISE = 3


def ground_light(rgb: Pixels, ground: Mask, expose_anew: bool, rng: Generator) -> Floats:
    """The colour of bare road at each pixel: with its shadows, without its markings."""
    small = cv2.resize(rgb, None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_LINEAR)
    shown = cv2.resize(ground.view(np.uint8), size_of(small), interpolation=cv2.INTER_NEAREST) > 0
    usual, bright = np.percentile((small[shown] if shown.any() else small.reshape(-1, 3))[::5], (50, 80), axis=0)
    small[~shown] = usual
    small = cv2.morphologyEx(cv2.min(small, (*(1.1 * bright), 0)), cv2.MORPH_OPEN, np.ones((3, 9), np.uint8))
    light = cv2.GaussianBlur(small.astype(np.float32), (0, 0), rng.uniform(0.6, 1.5))
    # Asphalt is bluer than the light that falls on it, by an amount that the picture does not tell.
    balance = ((usual.mean() + 1) / (usual + 1)) ** rng.uniform(0.2, 1)
    if expose_anew:
        # Stones and grass are seldom as dark as asphalt between houses, or as glaring as wet asphalt under a lamp.
        balance *= min(3, rng.uniform(90, 160) / (bright.mean() + 1)) ** rng.uniform(0.3, 1)
    return cv2.resize(cv2.transform(light, np.diag(balance)), size_of(rgb))


def sky_colour(rgb: Pixels) -> Floats:
    """The brightest tenth of the picture, which is what polished steel mirrors."""
    pixels = rgb[::12, ::12].reshape(-1, 3)
    return np.asarray(pixels[np.argsort(pixels.sum(1), kind="stable")[-len(pixels) // 10 :]].mean(0))


@compiled(fastmath=True)
def smear(layer: Floats, view: View, own_line: Floats, travel: float) -> None:
    """Motion blur, in place, for `travel` metres along the own track during the exposure."""
    rows, columns, channels = layer.shape
    for row in range(1, rows):
        below = row - view.horizon
        length = travel * below**2 / (view.focal_length * view.height)
        carried, shrink = length / (1 + length), (below - 1) / below
        drift = (own_line[row, 0] - own_line[row - 1, 0]) * (below - 1) / view.height
        for column in range(columns):
            source = min(max(view.centre_column + (column - view.centre_column) * shrink + drift, 0), columns - 1.001)
            left = int(source)
            for channel in range(channels):
                first, second = layer[row - 1, left, channel], layer[row - 1, left + 1, channel]
                before = first + (source - left) * (second - first)
                layer[row, column, channel] += carried * (before - layer[row, column, channel])


def lay_over(rgb: Pixels, layer: Floats, ground: Mask, lens_blur: float) -> None:
    """Changes `rgb` in place, on the ground only."""
    ground_neighbours = cv2.boxFilter(ground.view(np.uint8), -1, (3, 3), normalize=False)
    _composite(rgb, cv2.blur(rgb, (3, 3)), cv2.GaussianBlur(layer, (3, 3), lens_blur), ground, ground_neighbours)


@compiled(fastmath=True)
def _composite(rgb: Pixels, smooth: Pixels, layer: Floats, ground: Mask, ground_neighbours: Mask) -> None:
    for row in range(rgb.shape[0]):
        for column in range(rgb.shape[1]):
            if ground[row, column] and layer[row, column, 3] > 0:
                # An outline is as soft against the paint as it was against the road.
                weight = (ground_neighbours[row, column] / 9) ** 2
                cover = weight * layer[row, column, 3]
                for channel in range(3):
                    old = float(rgb[row, column, channel])
                    noise = min(max(old - smooth[row, column, channel], -_MOST_NOISE), _MOST_NOISE)
                    new = old + cover * (noise - old) + weight * layer[row, column, channel]
                    rgb[row, column, channel] = min(max(new + 0.5, 0), 255)
