"""Painting textures, in metres."""

from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import ArrayLike

from seg_core.arrays import Floats, Pixels, Size

Paint = Sequence[float] | Floats
"""Red, green and blue from 0 to 255."""
Extent = Sequence[float]
"""Left, bottom, right, top."""
Option = TypeVar("Option")

_SUBPIXEL_BITS = 4


def pick(rng: np.random.Generator, options: Sequence[Option]) -> Option:
    return options[int(rng.integers(len(options)))]


def noise(rng: np.random.Generator, size: Size, cells: Size, octaves: int = 1) -> Floats:
    """Smooth noise of deviation about 1, with `cells` blotches across and down. Octaves add finer ones."""
    total: Floats = rng.standard_normal((cells[1], cells[0]), np.float32)
    for octave in range(1, octaves):
        coarse: Floats = cv2.resize(total, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
        total = coarse + 0.6**octave * rng.standard_normal(coarse.shape, np.float32)
    return cv2.resize(total, size)


class Canvas:
    """A texture that covers `extent`, upward positive. Without a background it starts transparent."""

    def __init__(self, extent: Extent, size: Size, background: Paint | None = None) -> None:
        self.extent, self.size = extent, size
        self.image: Pixels = np.zeros((size[1], size[0], 4), np.uint8)
        if background is not None:
            self.box(extent, background)

    def box(self, extent: Extent, paint: Paint, top_paint: Paint | None = None) -> None:
        """Fills a rectangle, fading upward to `top_paint` if that is given."""
        region = self.image.view(np.uint32)[self._window(extent)]
        rows = np.full((len(region), 4), 255, np.uint8)
        rows[:, :3] = np.clip(paint if top_paint is None else np.linspace(top_paint, paint, len(rows)), 0, 255)
        region[:] = rows.view(np.uint32)[:, None]

    def polygon(self, points: ArrayLike, paint: Paint) -> None:
        corners = np.rint((self._to_pixels(points) - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.fillPoly(self.image, [corners], (*map(float, paint), 255), cv2.LINE_AA, _SUBPIXEL_BITS)

    def ellipse(self, centre: Sequence[float], radii: Sequence[float], paint: Paint) -> None:
        angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
        self.polygon(np.column_stack([np.cos(angles), np.sin(angles)]) * radii + centre, paint)

    def line(self, start: ArrayLike, end: ArrayLike, width: float, paint: Paint) -> None:
        a, b = np.asarray(start, np.float64), np.asarray(end, np.float64)
        aside = (b - a)[::-1] * (1, -1) * width / 2 / np.linalg.norm(b - a)
        self.polygon([a - aside, a + aside, b + aside, b - aside], paint)

    def text(self, extent: Extent, words: str, paint: Paint) -> None:
        """Stretches words over a rectangle."""
        letters = np.zeros((64, 48 * len(words)), np.uint8)
        cv2.putText(letters, words, (4, 48), cv2.FONT_HERSHEY_DUPLEX, 1.4, (255,), 4, cv2.LINE_AA)
        left, top, width, height = cv2.boundingRect(letters)
        region = self.image[self._window(extent)][..., :3]
        cropped = letters[top : top + height, left : left + width]
        cover = cv2.resize(cropped, region.shape[1::-1], interpolation=cv2.INTER_AREA)[..., None] / 255
        region[:] = region + cover * (np.asarray(paint) - region)

    def shade(self, factor: ArrayLike, extent: Extent | None = None) -> None:
        """Scales the brightness by a number below 2, or by a map of them stretched over the rectangle."""
        region = self.image if extent is None else self.image[self._window(extent)]
        if region.size:
            gain = np.clip(np.atleast_2d(np.asarray(factor, np.float32)) * 128, 0, 255).astype(np.uint8)
            stretched = cv2.resize(gain, region.shape[1::-1])
            gains = cv2.merge([stretched, stretched, stretched, np.full_like(stretched, 128)])
            region[:] = cv2.multiply(region, gains, scale=1 / 128)

    def _to_pixels(self, points: ArrayLike) -> Floats:
        left, bottom, right, top = self.extent
        return np.asarray((np.asarray(points) - (left, top)) / (right - left, bottom - top) * self.size)

    def _window(self, extent: Extent) -> tuple[slice, slice]:
        (left, bottom), (right, top) = np.rint(self._to_pixels([extent[:2], extent[2:]])).astype(int).tolist()
        right, bottom = max(right, left + 1), max(bottom, top + 1)
        return slice(max(top, 0), max(bottom, 0)), slice(max(left, 0), max(right, 0))
