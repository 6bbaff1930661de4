"""Boundary IoU (Cheng et al., CVPR 2021): the IoU of the bands just inside the true and the predicted outlines."""

import math
from collections.abc import Sequence

import numpy as np

from seg_core.arrays import UNKNOWN, Mask
from seg_core.evaluation.confusion import Percentages, count_pairs, percentages

BAND_SHARE = 0.02
"""The band's width, as a share of the picture's diagonal."""


def _bands(mask: Mask) -> Mask:
    """The mask with UNKNOWN for every pixel far from both another class and the picture's edge."""
    width = max(1, round(BAND_SHARE * math.hypot(*mask.shape)))
    corner = mask[:-1, :-1]
    mixed = (corner != mask[1:, :-1]) | (corner != mask[:-1, 1:]) | (corner != mask[1:, 1:])
    # Widen those 2x2 windows by doubling. At 2 megapixels, eroding takes several times as long.
    span = 1
    while step := min(span, 2 * width - span):
        mixed = mixed[:-step] | mixed[step:]
        mixed = mixed[:, :-step] | mixed[:, step:]
        span += step
    bands = mask.copy()
    bands[width:-width, width:-width] |= ~mixed * np.uint8(UNKNOWN)
    return bands


class BoundaryOverlap:
    def __init__(self, class_names: Sequence[str]) -> None:
        self._class_names = class_names
        self._counts = np.zeros((len(class_names) + 1, len(class_names) + 1), np.int64)

    def add(self, truth: Mask, predicted: Mask) -> None:
        # Unlabelled areas cut outlines into the truth, which a right prediction would otherwise lack.
        predicted = predicted | (truth == UNKNOWN) * np.uint8(UNKNOWN)
        self._counts += count_pairs(_bands(truth), _bands(predicted), len(self._class_names))

    @property
    def iou(self) -> Percentages:
        hits = self._counts.diagonal()
        unions = self._counts.sum(0) + self._counts.sum(1) - hits
        return percentages(self._class_names, hits[:-1], unions[:-1])
