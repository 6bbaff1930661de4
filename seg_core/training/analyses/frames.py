"""The labelled pictures that an analysis looks at."""

from dataclasses import dataclass
from typing import Any

from seg_core.datasets.dataset import Dataset, Sample
from seg_core.errors import SegError
from seg_core.recordings.images import spread


@dataclass(frozen=True)
class Frames:
    dataset: Dataset
    split: str
    samples: list[Sample]

    def __str__(self) -> str:
        return f"{self.dataset.root.resolve().name}/{self.split}, {len(self.samples)} frames"

    def figures(self) -> dict[str, Any]:
        return {"data": str(self.dataset.root), "split": self.split, "frames": len(self.samples)}

    def nothing_labelled(self) -> SegError:
        return SegError(f"No pixel of {self} has a label to analyse. Choose another split, or more --frames.")


def choose_frames(dataset: Dataset, split: str | None, usual_split: str, count: int | None) -> Frames:
    """Up to `count` frames, evenly apart, since neighbours in a recording are alike."""
    split = split or (next(iter(dataset.splits)) if len(dataset.splits) == 1 else usual_split)
    samples = dataset.split(split)
    return Frames(dataset, split, [samples[index] for index in spread(len(samples), count or len(samples))])
