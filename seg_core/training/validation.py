"""Scores on held-out pictures, whose labels may leave several classes open."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from seg_core.arrays import UNKNOWN, Mask, Pixels, Size, size_of
from seg_core.evaluation.confusion import Confusion
from seg_core.inference.decode import decode_mask
from seg_core.inference.sizes import fit_size, resize_frame
from seg_core.progress import track
from seg_core.training.classes import Classes, Labels
from seg_core.training.device import autocast, training_device
from seg_core.training.sources import Source

Predict = Callable[[Pixels], Mask]
"""From a picture to deployed class ids."""


def collapse(logits: Tensor, classes: Classes) -> Tensor:
    """From the universal classes to the deployed ones, and void last if there is one."""
    return torch.stack([logits[:, group].logsumexp(1) for group in classes.groups], dim=1)


def predictor(network: nn.Module, classes: Classes, native: Size) -> Predict:
    def predict(rgb: Pixels) -> Mask:
        image = torch.from_numpy(resize_frame(rgb, fit_size(size_of(rgb), native)))
        with torch.no_grad(), autocast():
            logits = network(image[None].permute(0, 3, 1, 2).float().to(training_device()))
        deployed = collapse(logits.float(), classes)[0].contiguous().cpu().numpy()
        return decode_mask(deployed, size_of(rgb), bool(classes.void))[0]

    return predict


class Scores:
    """Where a label leaves several classes open, a prediction among them is not counted; any other is a false alarm."""

    def __init__(self, labels: Labels) -> None:
        self.names = labels.classes.names
        none_of_them = len(self.names)
        members = labels.members()
        self._open = np.zeros((256, 256), bool)
        """By label and predicted id."""
        for class_id, group in zip([*range(none_of_them), UNKNOWN], labels.classes.groups, strict=False):
            self._open[:, class_id] = members[:, group].any(1)
        self._exact = (self._open.sum(1) == 1) & ~self._open[:, UNKNOWN]
        self._truth = np.where(self._exact, self._open.argmax(1), none_of_them).astype(np.uint8)
        self._confusion = Confusion([*self.names, ""])

    def allows(self, ids: Mask, predicted: Mask) -> Mask:
        allowed: Mask = self._open[ids, predicted]
        return allowed

    def add(self, ids: Mask, predicted: Mask) -> None:
        undecided = (ids == UNKNOWN) | (~self._exact[ids] & self.allows(ids, predicted))
        self._confusion.add(np.where(undecided, np.uint8(UNKNOWN), self._truth[ids]), predicted)

    @property
    def iou(self) -> dict[str, float]:
        """Of the classes that some label names exactly."""
        iou, labelled = self._confusion.iou, self._confusion.counts.sum(1)
        return {name: iou[name] or 0.0 for name, pixels in zip(self.names, labelled, strict=False) if pixels}

    @property
    def miou(self) -> float:
        return sum(self.iou.values()) / max(1, len(self.iou))


def validate(predict: Predict, sources: list[Source], labels: Labels) -> Scores:
    scores = Scores(labels)
    for source in sources:
        for index in track(range(len(source.samples)), "Validating"):
            rgb, ids = source.read(index)
            scores.add(ids, predict(rgb))
    return scores
