"""A pass over one split, which keeps counts and no pixels."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seg_core.arrays import UNKNOWN, Mask, Pixels
from seg_core.datasets.dataset import Dataset, Sample
from seg_core.errors import SegError
from seg_core.evaluation.boundaries import BoundaryOverlap
from seg_core.evaluation.classes import SharedClasses
from seg_core.evaluation.confusion import Confusion
from seg_core.evaluation.ensemble import Ensemble
from seg_core.progress import track

WORST_FRAMES = 12


@dataclass(frozen=True)
class Scores:
    confusion: Confusion
    boundaries: BoundaryOverlap
    worst: Sequence[tuple[float, Sample]]
    """The percentage of labelled pixels that lower the mIoU, and the frame; worst first."""


class Evaluation:
    def __init__(self, ensemble: Ensemble, dataset: Dataset, classes: SharedClasses, split: str | None) -> None:
        self.ensemble, self.dataset, self.classes = ensemble, dataset, classes
        prefix = f"{dataset.root.resolve().name}/"
        trained_on = [name for member in ensemble.members for name in member.model.info.trained_on]
        seen = {name.removeprefix(prefix) for name in trained_on if name.startswith(prefix)}
        self.split = split or _default_split(list(dataset.splits), seen)
        self.samples = dataset.split(self.split)
        # Training makes its own splits out of data that has none.
        self.trained_on_split = self.split in seen or (self.split == "all" and bool(seen))

    def look_at(self, sample: Sample) -> tuple[Pixels, Mask, Mask]:
        """The picture, the truth and the prediction, in the shared classes."""
        rgb, truth = sample.read()
        return rgb, *self.classes.translate(truth, self.ensemble(rgb))

    def run(self) -> Scores:
        confusion, boundaries, flawed = Confusion(self.classes.names), BoundaryOverlap(self.classes.names), []
        for sample in track(self.samples, "Scoring"):
            _, truth, predicted = self.look_at(sample)
            confusion.add(truth, predicted)
            boundaries.add(truth, predicted)
            if errors := np.count_nonzero(self.classes.errors(truth, predicted)):
                flawed.append((float(100 * errors / np.count_nonzero(truth != UNKNOWN)), sample))
        recall = confusion.recall
        if all(recall[name] is None for name in self.classes.mean_names):
            raise SegError(
                f"The split '{self.split}' of {self.dataset.root} labels no pixel as "
                f"{' or '.join(self.classes.mean_names)}, so there is nothing to score. Check the split and its labels."
            )
        return Scores(confusion, boundaries, heapq.nlargest(WORST_FRAMES, flawed, key=lambda entry: entry[0]))


def _default_split(splits: list[str], seen: set[str]) -> str:
    if len(splits) == 1:
        return splits[0]
    return "test" if "val" in seen and "test" in splits else "val"
