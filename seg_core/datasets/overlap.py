"""Finds held-out pictures that are also trained on, however they were renamed or saved again."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from seg_core.arrays import Pixels
from seg_core.datasets.names import is_from_roboflow, source_name
from seg_core.recordings.images import read_rgb

_SIDE = 16
# Between thumbnails, in grey levels. The second limit tells a copy from a fixed camera's view in which something moved.
_MAX_MEAN_DIFFERENCE = 3
_MAX_DIFFERENCE = 24
# Two dark or blank frames look alike without being copies.
_MIN_CONTRAST = 2 * _MAX_MEAN_DIFFERENCE
_MIN_CORRELATION = 0.97
_UNIQUE_DIGITS = 9
# Each row picks the frequencies whose signs make one look-up key. A copy flips a few signs, but keeps some key whole.
_KEY_BITS = np.random.default_rng(0).permuted(np.tile(np.arange(1, 100), (32, 1)), axis=1)[:, :16]


@dataclass(frozen=True, eq=False)
class Fingerprint:
    path: Path
    digest: bytes
    thumbnail: Pixels

    @classmethod
    def of(cls, path: Path) -> "Fingerprint":
        thumbnail = cv2.resize(read_rgb(path), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        return cls(path, hashlib.sha256(path.read_bytes()).digest(), thumbnail)

    @property
    def grey(self) -> Pixels:
        return np.asarray(self.thumbnail.mean(axis=2))

    def look_up_keys(self) -> list[int]:
        if self.thumbnail.std(axis=(0, 1)).max() < _MIN_CONTRAST:
            return []
        # Drawn pictures have many frequencies at exactly 0, where any noise would flip a sign.
        signs = cv2.dct(self.grey)[:10, :10].ravel() > 2
        bits = _KEY_BITS.shape[1]
        return list(((np.arange(len(_KEY_BITS)) << bits) + signs[_KEY_BITS] @ (1 << np.arange(bits))).tolist())


def _is_same_photo(first: Fingerprint, second: Fingerprint) -> bool:
    """For two files of one source name. Every video has a frame_0001, so such a name needs the picture's support."""
    if not is_from_roboflow(first.path) and not is_from_roboflow(second.path):
        return False
    if sum(map(len, re.findall(r"[1-9]\d*", source_name(first.path)))) >= _UNIQUE_DIGITS:
        return True
    grey, other = (picture.grey - picture.grey.mean() for picture in (first, second))
    best = max((np.rot90(view, turns) * other).sum() for view in (grey, grey.T) for turns in range(4))
    return bool(best > _MIN_CORRELATION * np.linalg.norm(grey) * np.linalg.norm(other))


def find_copies(training: Sequence[Fingerprint], held_out: Sequence[Fingerprint]) -> Iterator[tuple[Path, Path, str]]:
    """Each held-out picture that is trained on, the training picture, and how the two are related."""
    by_digest = {picture.digest: picture for picture in training}
    by_source, by_key = defaultdict(list), defaultdict(list)
    for index, picture in enumerate(training):
        by_source[source_name(picture.path)].append(picture)
        for key in picture.look_up_keys():
            by_key[key].append(index)
    thumbnails = np.array([picture.thumbnail for picture in training], np.int16).reshape(-1, _SIDE * _SIDE * 3)
    for picture in held_out:
        similar = sorted({index for key in picture.look_up_keys() for index in by_key.get(key, ())})
        gaps = np.abs(thumbnails[similar] - picture.thumbnail.ravel())
        near = np.flatnonzero((gaps.mean(axis=1) <= _MAX_MEAN_DIFFERENCE) & (gaps.max(axis=1) <= _MAX_DIFFERENCE))
        namesakes = by_source.get(source_name(picture.path), ())
        if twin := by_digest.get(picture.digest):
            yield picture.path, twin.path, "the same file"
        elif twin := next((other for other in namesakes if _is_same_photo(picture, other)), None):
            yield picture.path, twin.path, "made from the same photo"
        elif near.size:
            yield picture.path, training[similar[near[0]]].path, "nearly the same picture"
