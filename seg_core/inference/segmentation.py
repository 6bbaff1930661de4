"""The result for one frame."""

from functools import cached_property

import cv2
import numpy as np

from seg_core.arrays import Floats, Mask, Size, size_of
from seg_core.inference.decode import decode_mask

UNSURE_BELOW = 128
"""A winning class with less confidence than this holds under half of the probability."""


class Segmentation:
    """It owns its data: later frames never change it."""

    mask: Mask
    """uint8 H x W class ids at the frame's size; 255 is unknown, which includes void."""
    finite: bool
    """False if the network gave NaN or infinity anywhere. Those pixels are unknown."""

    def __init__(self, logits: Floats, frame_size: Size, void: bool = False) -> None:
        self._logits = logits
        self.mask, self.finite = decode_mask(logits, frame_size, void)

    @cached_property
    def confidence(self) -> Mask:
        """uint8 H x W: the probability of the winning class or of void, where 255 is certain. Computed on first use."""
        return cv2.resize(self._coarse_confidence, size_of(self.mask), interpolation=cv2.INTER_LINEAR)

    @property
    def unsure_share(self) -> float:
        return float(np.count_nonzero(self._coarse_confidence < UNSURE_BELOW) / self._coarse_confidence.size)

    @cached_property
    def _coarse_confidence(self) -> Mask:
        with np.errstate(invalid="ignore"):
            odds = self._logits - self._logits.max(0)
            confidence = 255 / np.exp(odds, out=odds).sum(0)
        if not self.finite:
            confidence[~np.isfinite(self._logits).all(0)] = 0
        coarse: Mask = np.rint(confidence).astype(np.uint8)
        return coarse


class DeviceSegmentation(Segmentation):
    """The same result, decoded on a GPU: its logits never reach the host."""

    def __init__(self, mask: Mask, finite: bool, coarse_confidence: Mask) -> None:
        self.mask, self.finite, self._coarse_confidence = mask, finite, coarse_confidence
