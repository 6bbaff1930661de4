"""Accuracy from one confusion matrix, summed over a whole split."""

from collections.abc import Iterable, Sequence

import numpy as np
import numpy.typing as npt

from seg_core.arrays import Mask

Counts = npt.NDArray[np.int64]
Percentages = dict[str, float | None]
"""By class name; None where there is nothing to divide by."""


def count_pairs(truth: Mask, predicted: Mask, classes: int) -> Counts:
    """Rows are true classes and columns predicted ones. One more of each holds the pixels without a class."""
    side = classes + 1
    pairs = np.minimum(truth, classes).astype(np.uint16) * side + np.minimum(predicted, classes)
    return np.bincount(pairs.ravel(), minlength=side * side).reshape(side, side)


def percentages(names: Sequence[str], parts: Counts, wholes: Counts) -> Percentages:
    rows = zip(names, parts, wholes, strict=True)
    return {name: float(100 * part / whole) if whole else None for name, part, whole in rows}


def mean(values: Iterable[float | None]) -> float:
    return float(np.mean([value for value in values if value is not None]))


class Confusion:
    def __init__(self, class_names: Sequence[str]) -> None:
        self.class_names = class_names
        # Rows are true classes. The extra column counts pixels predicted as no known class: those are misses.
        self.counts = np.zeros((len(class_names), len(class_names) + 1), np.int64)

    def add(self, truth: Mask, predicted: Mask) -> None:
        self.counts += count_pairs(truth, predicted, len(self.class_names))[:-1]

    @property
    def iou(self) -> Percentages:
        hits = self.counts.diagonal()
        return percentages(self.class_names, hits, self.counts.sum(1) + self.counts.sum(0)[:-1] - hits)

    @property
    def precision(self) -> Percentages:
        return percentages(self.class_names, self.counts.diagonal(), self.counts.sum(0)[:-1])

    @property
    def recall(self) -> Percentages:
        return percentages(self.class_names, self.counts.diagonal(), self.counts.sum(1))

    @property
    def miou(self) -> float:
        return mean(self.iou.values())

    @property
    def pixel_accuracy(self) -> float:
        return float(100 * self.counts.trace() / self.counts.sum())
