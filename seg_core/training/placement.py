"""Where a crop lies in its picture: the affine map from the one to the other."""

import math

import numpy as np
from numpy.random import Generator

from seg_core.arrays import Floats, Mask, Size
from seg_core.training.stages import Span

_MAX_ROLL_DEGREES = 4


def _native_zoom(ids: Mask, native: Size) -> float:
    return math.sqrt(native[0] * native[1] / ids.size)


def _pixel_of(label: int | None, ids: Mask, rng: Generator) -> Floats | None:
    if label is None or not (places := np.flatnonzero(ids == label)).size:
        return None
    return np.array(divmod(rng.choice(places), ids.shape[1])[::-1])


def _to_crop(linear: Floats, centre: Floats, crop: Size, rng: Generator) -> Floats:
    linear = linear * [rng.choice([-1, 1]), 1]
    return np.column_stack([linear, (np.array(crop) - 1) / 2 - linear @ (centre - 0.5)])


def place_freely(
    ids: Mask, label: int | None, native: Size, span: Span, stretch: tuple[float, float], rng: Generator
) -> Floats:
    """Flip, zoom, stretch, roll and position. The crop shows `label`, if there is one."""
    picture = np.array(ids.shape[::-1])
    zoom, widening = (math.exp(rng.uniform(*sorted(np.log(limits)))) for limits in (span.zoom, stretch))
    scale = _native_zoom(ids, native) * zoom * widening ** np.array([0.5, -0.5])
    half = np.minimum(span.crop / scale, picture) / 2
    # Drawing from beyond the valid range and clipping shows the picture's edges as often as its middle.
    centre = rng.uniform(half / 2, picture - half / 2)
    if (pixel := _pixel_of(label, ids, rng)) is not None:
        centre = pixel + rng.uniform(-0.6, 0.6, 2) * half
    roll = math.radians(rng.uniform(-_MAX_ROLL_DEGREES, _MAX_ROLL_DEGREES)) * (rng.random() < 0.5)
    rotation = np.array([[math.cos(roll), -math.sin(roll)], [math.sin(roll), math.cos(roll)]])
    return _to_crop(rotation * scale, np.clip(centre, half, picture - half), span.crop, rng)


def place_as_thesis(ids: Mask, label: int | None, native: Size, span: Span, rng: Generator) -> Floats:
    """A window of uniformly drawn side and position, flipped half the time. It overhangs right and below."""
    scale = _native_zoom(ids, native) / rng.uniform(*sorted(1 / np.array(span.zoom)))
    window = np.array(span.crop) / scale
    first, last = np.zeros(2), np.maximum(ids.shape[::-1] - window, 0)
    if (pixel := _pixel_of(label, ids, rng)) is not None:
        first, last = np.clip(pixel + 1 - window, 0, last), np.clip(pixel, 0, last)
    return _to_crop(scale * np.eye(2), rng.uniform(first, last) + window / 2, span.crop, rng)
