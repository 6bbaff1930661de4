"""RGB frames of any size to a label."""

import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from seg_core.arrays import Floats, Pixels
from seg_core.errors import SegError
from seg_core.inference.segmenter import check_frame
from seg_core.inference.sizes import resize_frame
from seg_core.runners.choice import open_model

UNKNOWN_LABEL = "unknown"


def softmax(logits: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        odds = np.exp(logits - logits.max())
    scores: Floats = odds / odds.sum()
    return scores


@dataclass(frozen=True)
class Classification:
    label: str
    """The likeliest class; "unknown" if the network gave NaN or infinity."""
    scores: Floats
    """The probability of each class, by id."""


class Classifier:
    """`Classifier(model)(rgb).label`. Frames are stretched to the model's native size.

    The arguments are those of `Segmenter`. Threads may share one; they take turns.
    """

    def __init__(
        self,
        model: str | Path,
        backend: str = "auto",
        threads: int | None = None,
        precision: str = "auto",
        device: str | None = None,
    ) -> None:
        self.model, target = open_model(model, backend, threads, precision, device)
        if self.model.info.task != "classification":
            raise SegError(f"{self.model.path} is a segmenter, which gives no label. Run it with seg_core.Segmenter.")
        self.class_names = self.model.info.class_names
        self._runner = target.prepare(self.model, self.model.info.native_size)
        self._turn = threading.Lock()

    def __call__(self, rgb: Pixels) -> Classification:
        check_frame(rgb)
        with self._turn:
            logits = self._runner.logits(resize_frame(np.ascontiguousarray(rgb), self._runner.size))
        label = self.class_names[logits.argmax()] if np.isfinite(logits).all() else UNKNOWN_LABEL
        return Classification(label, softmax(logits))
