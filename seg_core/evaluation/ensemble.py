"""One mask from one or more models, at one or more scales."""

from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np

from seg_core.arrays import Floats, Mask, Pixels, Size, size_of
from seg_core.errors import SegError
from seg_core.inference.decode import decode_mask
from seg_core.inference.segmenter import Segmenter

MAX_SCALE = 4


def parse_scales(text: str) -> list[float]:
    try:
        scales = [float(word) for word in text.replace(",", " ").split()]
    except ValueError:
        scales = []
    if not scales or not all(0 < scale <= MAX_SCALE for scale in scales):
        raise SegError(f"'{text}' is not a list of scales above 0 and up to {MAX_SCALE}. Write them as 0.75,1,1.5.")
    return scales


class Ensemble:
    """Averages the softmax at the picture's size. One model at scale 1 gives exactly the deployed mask."""

    def __init__(self, members: Sequence[Segmenter], scales: Sequence[float]) -> None:
        self.members, self.scales = members, scales
        self.class_names = members[0].class_names
        for member in members:
            if differing := set(member.class_names) ^ set(self.class_names):
                raise SegError(
                    f"{members[0].model.path} and {member.model.path} differ in the classes "
                    f"{', '.join(sorted(differing))}. An ensemble needs the same classes: score them one at a time."
                )
        self._void = any(member.model.info.void for member in members)

    def __call__(self, rgb: Pixels) -> Mask:
        if len(self.members) == 1 and list(self.scales) == [1]:
            return self.members[0](rgb).mask
        void_channel = len(self.class_names)
        total = np.zeros((void_channel + self._void, *rgb.shape[:2]), np.float32)
        for member, scale in product(self.members, self.scales):
            channels = [*map(self.class_names.index, member.class_names), *[void_channel] * member.model.info.void]
            for channel, plane in zip(channels, _softmax(member.logits(rgb, scale), size_of(rgb)), strict=True):
                total[channel] += plane
        return decode_mask(total, size_of(rgb), self._void)[0]


def _softmax(logits: Floats, size: Size) -> Floats:
    """In place after the resize, since a large label's planes take gigabytes."""
    planes = np.empty((len(logits), size[1], size[0]), np.float32)
    for coarse, plane in zip(logits, planes, strict=True):
        cv2.resize(coarse, size, dst=plane, interpolation=cv2.INTER_LINEAR)
    with np.errstate(invalid="ignore"):
        planes -= planes.max(0)
    np.exp(planes, out=planes)
    planes /= planes.sum(0)
    return planes
