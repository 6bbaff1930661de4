"""A wrapped file, run as users will run it, against the original."""

from pathlib import Path

import numpy as np

from seg_core.arrays import UNKNOWN, Pixels, Size, size_of
from seg_core.inference.classifier import Classifier
from seg_core.inference.decode import decode_mask
from seg_core.inference.segmenter import Segmenter
from seg_core.runners.availability import CPU
from seg_core.wrapping.answer import Answer
from seg_core.wrapping.foreign import Values


class Trial:
    def __init__(self, path: Path, answer: Answer, size: Size, backend: str, precision: str = "float32") -> None:
        """`answer` describes the original's output."""
        self._answer = answer
        self._model: Segmenter | Classifier = (
            Segmenter(path, size, backend, precision=precision, device=CPU)
            if answer.is_map
            else Classifier(path, backend, precision=precision, device=CPU)
        )

    def labels(self, rgb: Pixels) -> Values:
        if isinstance(self._model, Classifier):
            return np.array([[self._model(rgb).scores.argmax()]])
        return self._model(rgb).mask

    def agreement(self, rgb: Pixels, original: Values) -> float:
        """The share of pixels that agree, at the original's resolution. For a classifier, of the probability."""
        expected = self._answer.labels(original)
        if isinstance(self._model, Segmenter):
            info = self._model.model.info
            mask, _ = decode_mask(self._model.logits(rgb), size_of(expected), info.void)
            named = (expected >= 0) & (expected < len(info.classes))
            return float(np.mean(mask == np.where(named, expected, UNKNOWN)))
        scores = self._model(rgb).scores
        if self._answer.kind == "ids":
            return float(scores.argmax() == expected.item())
        return float(np.minimum(scores, self._answer.scores(original)).sum())
