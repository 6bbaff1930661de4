"""Labels that are pictures: of ids, of palette indices or of colours."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from seg_core.arrays import UNKNOWN, Mask, Size
from seg_core.datasets.dataset import Sample
from seg_core.datasets.folders import by_pairing_key, files_under, pictures_under
from seg_core.datasets.taxonomy import Colour
from seg_core.errors import SegError
from seg_core.recordings.images import IMAGE_SUFFIXES, read_ids, read_label

_LABEL_ENDINGS = ("", "_mask", "_l", "_label", "_labels", "_gt", "_seg", "-mask", ".mask")


class IdTable:
    """Turns the ids in a file into class ids, and refuses all others."""

    def __init__(self, ids: Mapping[int, int], rule: str) -> None:
        ids = {UNKNOWN: UNKNOWN, **ids}
        self._classes = np.array([ids.get(file_id, UNKNOWN) for file_id in range(256)], np.uint8)
        self._strays = np.array([file_id not in ids for file_id in range(256)], np.uint8)
        self._rule = rule

    @classmethod
    def plain(cls, classes: int) -> "IdTable":
        rule = f"Labels must be 0 to {classes - 1}, with {UNKNOWN} for unlabelled pixels."
        return cls({class_id: class_id for class_id in range(classes)}, rule)

    def __call__(self, label: Path) -> Mask:
        return self.translate(read_ids(label), label)

    def translate(self, ids: Mask, label: Path) -> Mask:
        if (stray := cv2.LUT(ids, self._strays)).any():
            raise SegError(f"{label} holds the ids {np.unique(ids[stray > 0])[:5].tolist()}. {self._rule}")
        return cv2.LUT(ids, self._classes)


@dataclass(frozen=True)
class ColourTable:
    """Turns the colours in a file into class ids."""

    ids: Mapping[Colour, int]
    rule: str | None
    """What to say about a colour that is not listed. Without it, such pixels are UNKNOWN."""

    def __call__(self, label: Path) -> Mask:
        return self.translate(read_label(label), label)

    def translate(self, picture: Image.Image, label: Path) -> Mask:
        pixels = np.asarray(picture.convert("RGBA")).view("<u4").ravel()
        # A mask is made of long runs, so one look-up a run is far cheaper than one a pixel.
        starts = np.flatnonzero(np.r_[True, pixels[1:] != pixels[:-1]])
        packed, colour_of_run = np.unique(pixels[starts] & 0xFFFFFF, return_inverse=True)
        colours = [(value & 255, value >> 8 & 255, value >> 16) for value in packed.tolist()]
        if self.rule and (strays := [colour for colour in colours if colour not in self.ids]):
            raise SegError(f"{label} holds {len(strays)} unlisted colours, such as {strays[0]}. {self.rule}")
        ids = np.array([self.ids.get(colour, UNKNOWN) for colour in colours], np.uint8)[colour_of_run]
        return np.repeat(ids, np.diff(starts, append=pixels.size)).reshape(picture.height, picture.width)


MaskReader = Callable[[Path], Mask]


def _draw(read: MaskReader, label: Path, _size: Size) -> Mask:
    return read(label)


def sample_read_by(read: MaskReader, image: Path, label: Path) -> Sample:
    return Sample(image, label, partial(_draw, read, label))


def mask_sample(image: Path, label: Path, classes: int) -> Sample:
    """For a plain PNG of class ids, with UNKNOWN where nothing is known."""
    return sample_read_by(IdTable.plain(classes), image, label)


def pair_masks(images: Path, labels: Path, read: MaskReader) -> list[Sample]:
    """Each picture under `images` with the mask of its name under `labels`. The two may be one folder."""
    pictures = by_pairing_key(pictures_under(images), images)
    masks, endings = pictures, _LABEL_ENDINGS[1:]
    if images == labels:
        pictures = {key: path for key, path in masks.items() if not key.endswith(endings)}
    else:
        masks, endings = by_pairing_key(files_under(labels, IMAGE_SUFFIXES), labels), _LABEL_ENDINGS
    samples = []
    for key, image in pictures.items():
        label = next((masks[key + end] for end in (*endings, image.suffix.lower()) if key + end in masks), None)
        if label is None:
            wanted = (labels / image.relative_to(images)).with_suffix("")
            raise SegError(f"{image} has no label. Add {wanted}{endings[0]}.png, or remove the picture.")
        samples.append(sample_read_by(read, image, label))
    return samples
