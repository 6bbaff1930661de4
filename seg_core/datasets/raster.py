"""Which pixels an outline or a run-length code covers."""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from seg_core.arrays import Floats, Size

Runs = npt.NDArray[np.int64]
"""The lengths of stretches that are outside and inside in turn."""


@dataclass(frozen=True)
class Patch:
    left: int
    top: int
    inside: npt.NDArray[np.bool_]

    @property
    def window(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.inside.shape[0]), slice(self.left, self.left + self.inside.shape[1])


def expand_runs(runs: Runs) -> npt.NDArray[np.bool_]:
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs)


def runs_of(inside: npt.NDArray[np.bool_]) -> Runs:
    return np.diff(np.flatnonzero(np.diff(inside, prepend=False)), prepend=0, append=len(inside))


def fill_polygon(points: Floats, size: Size) -> Patch:
    """The pixels whose centres are inside, by the even-odd rule.

    OpenCV and Pillow also fill each pixel that the outline touches, which fattens thin objects.
    """
    corners = np.ceil(points - 0.5).clip(0, size).astype(np.int64)
    (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    width, height = right - left, bottom - top
    # Each edge is taken downwards, so that two polygons agree on the edge they share.
    ends = np.stack([np.arange(len(points)), np.arange(-1, len(points) - 1)])
    upper, lower = np.where(points[:, 1] <= points[ends[1], 1], ends, ends[::-1])
    crossings = corners[lower, 1] - corners[upper, 1]
    edges = np.repeat(np.arange(len(points)), crossings)
    rows = np.arange(len(edges)) + (corners[lower, 1] - crossings.cumsum())[edges]
    (x0, y0), (x1, y1) = points[upper[edges]].T, points[lower[edges]].T
    columns = np.ceil(x0 + (rows + 0.5 - y0) * (x1 - x0) / (y1 - y0) - 0.5).clip(left, right).astype(np.int64)
    switches = np.sort(np.concatenate([[0, width * height], (rows - top) * width + columns - left]))
    return Patch(left, top, expand_runs(np.diff(switches)).reshape(height, width))
