"""Holds out whole recordings, because neighbouring frames are nearly the same picture."""

from collections.abc import Sequence
from pathlib import Path

from seg_core.datasets.dataset import Sample
from seg_core.errors import SegError
from seg_core.recordings.images import natural_order


def split_by_recording(samples: Sequence[Sample], share: float = 0.2) -> tuple[list[Sample], list[Sample]]:
    ordered = sorted(samples, key=lambda sample: natural_order(sample.image))
    cut = len(ordered) - max(1, round(share * len(ordered)))
    return ordered[:cut], ordered[cut:]
