"""Labels that are pictures: of ids, of palette indices or of colours."""

from collections.abc import Callable, Mapping, Sequence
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

MASK_ENDING = "_mask"
_LABEL_ENDINGS = ("", MASK_ENDING, "_L", "_label", "_labels", "_gt", "_seg", "-mask", ".mask")


class IdTable:
    """Turns the ids in a file into class ids, and refuses all others."""

    def __init__(self, ids: Mapping[int, int], rule: str) -> None:
        ids = {UNKNOWN: UNKNOWN, **ids}
        self._classes = np.array([ids.get(file_id, UNKNOWN) for file_id in range(256)], np.uint8)
        self._strays = np.array([file_id not in ids for file_id in range(256)], np.uint8)
        self._rule = rule

    @classmethod
    def plain(cls, classes: int, void: int = UNKNOWN) -> "IdTable":
        voids = " or ".join(map(str, sorted({void, UNKNOWN})))
        rule = f"Labels must be 0 to {classes - 1}, with {voids} for unlabelled pixels."
        return cls({void: UNKNOWN} | {class_id: class_id for class_id in range(classes)}, rule)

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


def pair_masks(
    images: Path, labels: Path, read: MaskReader, picture_ending: str = "", endings: Sequence[str] = _LABEL_ENDINGS
) -> list[Sample]:
    """Each picture under `images` with the mask of its name under `labels`. The two may be one folder."""
    pictures = by_pairing_key(pictures_under(images), images)
    if images == labels:
        masks, endings = pictures, [MASK_ENDING]
        pictures = {key: path for key, path in masks.items() if not key.endswith(MASK_ENDING)}
    else:
        masks = by_pairing_key(files_under(labels, IMAGE_SUFFIXES), labels)
    samples = []
    for key, image in pictures.items():
        keys = (key.removesuffix(picture_ending.lower()) + ending.lower() for ending in (*endings, image.suffix))
        if (label := next(filter(None, map(masks.get, keys)), None)) is None:
            stem = str(labels / image.relative_to(images).with_suffix("")).removesuffix(picture_ending)
            raise SegError(f"{image} has no label. Add {stem}{endings[0]}.png, or remove the picture.")
        samples.append(sample_read_by(read, image, label))
    if not samples:
        raise SegError(f"{images} holds masks but no pictures. Put the pictures beside them.")
    return samples
