"""What must hold before training starts."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np
import numpy.typing as npt

from seg_core.arrays import UNKNOWN
from seg_core.datasets.dataset import Sample
from seg_core.datasets.overlap import Fingerprint, find_copies
from seg_core.errors import SegError
from seg_core.progress import track

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")
_THREADS = 4


def _in_threads(work: Callable[[ItemT], ResultT], items: Sequence[ItemT], description: str) -> list[ResultT]:
    pool = ThreadPoolExecutor(_THREADS)
    try:
        return list(track(pool.map(work, items), description, len(items)))
    finally:
        pool.shutdown(cancel_futures=True)


def class_pixels(samples: Sequence[Sample], classes: int) -> npt.NDArray[np.int64]:
    """How many pixels each sample has of each class. It reads them all, so a bad file is named now."""

    def count(sample: Sample) -> npt.NDArray[np.int64]:
        counts = np.bincount(sample.read()[1].ravel(), minlength=UNKNOWN + 1)
        if strays := (np.flatnonzero(counts[classes:UNKNOWN]) + classes).tolist():
            raise SegError(f"{sample.label} holds the ids {strays[:5]}. Labels must be 0 to {classes - 1}.")
        return counts[:classes]

    return np.array(_in_threads(count, samples, "Checking labels"), np.int64).reshape(len(samples), classes)


def find_overlap(training: Sequence[Path], held_out: Sequence[Path]) -> list[tuple[Path, Path, str]]:
    """Each held-out picture that is also trained on, the training picture, and how the two are related."""
    if not training or not held_out:
        return []
    prints = _in_threads(Fingerprint.of, [*training, *held_out], "Comparing splits")
    return list(find_copies(prints[: len(training)], prints[len(training) :]))


def refuse_overlap(training: Sequence[Path], held_out: Sequence[Path]) -> None:
    if copies := find_overlap(training, held_out):
        held, trained, relation = copies[0]
        raise SegError(
            f"The splits overlap in {len(copies)} of {len(held_out)} held-out pictures, which would inflate the score: "
            f"{held} and the training picture {trained} are {relation}. Keep each recording in one split."
        )
