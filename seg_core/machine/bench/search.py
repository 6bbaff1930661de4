"""The largest network size that keeps up with a camera."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from math import prod

from seg_core.arrays import Size
from seg_core.inference.sizes import MAX_NETWORK_PIXELS, fit_size
from seg_core.machine.bench.measure import Measurement

LARGEST_CAMERA = (3840, 2160)
_SMALLEST_PIXELS = 128 * 96
_GROWTH = 1.1


@dataclass(frozen=True)
class Verdict:
    holds: bool
    measurement: Measurement
    """Of the largest size that holds; if none does, of the smallest."""
    tried: list[tuple[Size, float]]
    """Each size that was timed, with its 95th percentile in milliseconds."""


def size_ladder(frame: Size, largest: Size) -> list[Size]:
    """Sizes of the frame's shape, about a tenth apart in pixel count, up to that of `largest`."""
    pixels = float(min(prod(largest), MAX_NETWORK_PIXELS))
    sizes = {fit_size(frame, (round(pixels), 1))}
    while (pixels := pixels / _GROWTH) >= _SMALLEST_PIXELS:
        sizes.add(fit_size(frame, (round(pixels), 1)))
    return sorted((size for size in sizes if prod(size) <= MAX_NETWORK_PIXELS), key=prod)


def largest_holding(sizes: Sequence[Size], fps: float, measure: Callable[[Size], Measurement]) -> Verdict:
    """A size holds if, at the camera's pace, 95% of its masks are ready before the next frame."""
    ladder, tried = sorted(sizes, key=prod), []

    @cache
    def measured(size: Size) -> Measurement:
        measurement = measure(size)
        tried.append((size, measurement.paced.p95_ms))
        return measurement

    holding = bisect_left(ladder, True, key=lambda size: measured(size).paced.p95_ms > 1000 / fps)
    return Verdict(holding > 0, measured(ladder[max(0, holding - 1)]), tried)
