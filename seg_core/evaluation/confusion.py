"""Accuracy from one confusion matrix, summed over a whole split."""

from collections.abc import Callable, Sequence

import numpy as np

from seg_core.arrays import UNKNOWN, Mask, Pixels
from seg_core.datasets.camvid import Sample
from seg_core.errors import SegError
from seg_core.progress import track


class Confusion:
    """Figures are in percent, and None where there is nothing to divide by."""

    def __init__(self, class_names: Sequence[str]) -> None:
        self.class_names = class_names
        # Rows are true classes. The extra column counts pixels predicted as no known class: those are misses.
        self.counts = np.zeros((len(class_names), len(class_names) + 1), np.int64)

    def add(self, truth: Mask, predicted: Mask) -> None:
        rows, columns = self.counts.shape
        labelled = truth != UNKNOWN
        pairs = truth[labelled].astype(np.intp) * columns + np.minimum(predicted[labelled], rows)
        self.counts += np.bincount(pairs, minlength=rows * columns).reshape(rows, columns)

    @property
    def iou(self) -> dict[str, float | None]:
        hits = self.counts.diagonal()
        unions = self.counts.sum(1) + self.counts.sum(0)[:-1] - hits
        return {
            name: float(100 * hit / union) if union else None
            for name, hit, union in zip(self.class_names, hits, unions, strict=True)
        }

    @property
    def miou(self) -> float:
        return float(np.mean([iou for iou in self.iou.values() if iou is not None]))

    @property
    def pixel_accuracy(self) -> float:
        return float(100 * self.counts.trace() / self.counts.sum())


def evaluate(predict: Callable[[Pixels], Mask], samples: list[Sample], class_names: Sequence[str]) -> Confusion:
    confusion = Confusion(class_names)
    for sample in track(samples, "Scoring"):
        rgb, truth = sample.read()
        confusion.add(truth, predict(rgb))
    if not confusion.counts.any():
        raise SegError(f"The masks in {samples[0].label.parent} label no pixel, so there is nothing to score.")
    return confusion
