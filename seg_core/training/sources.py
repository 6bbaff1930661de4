"""Labelled pictures, translated to a run's labels, and how to draw from them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from seg_core.arrays import UNKNOWN, Floats, Mask, Pixels, Size, size_of
from seg_core.datasets.checks import class_pixels, find_overlap
from seg_core.datasets.dataset import Sample
from seg_core.datasets.layouts import open_dataset
from seg_core.datasets.splitting import split_by_recording
from seg_core.datasets.taxonomy import Taxonomy
from seg_core.errors import SegError
from seg_core.inference.sizes import fit_size
from seg_core.progress import track
from seg_core.recordings.images import spread
from seg_core.training.classes import Labels
from seg_core.training.recipe import Split


@dataclass(frozen=True)
class OpenSplit:
    settings: Split
    classes: Taxonomy
    samples: list[Sample]
    notes: tuple[str, ...] = ()
    data_name: str = ""


def open_split(split: Split, data_root: Path) -> OpenSplit:
    dataset = open_dataset(data_root / split.root, split.unlabelled, split.names or None)
    opened = OpenSplit(split, dataset.classes, dataset.split(split.split), dataset.notes, dataset.root.resolve().name)
    if split.recordings == "all":
        return opened
    kept, held_out = split_by_recording(opened.samples)
    if split.recordings == "kept":
        return replace(opened, samples=kept)
    # A parked vehicle records the same picture under many names.
    copies = {copy for copy, _, _ in find_overlap([s.image for s in kept], [s.image for s in held_out])}
    if len(copies) == len(held_out):
        raise SegError(f"The pictures of {split.root} are too alike to hold any out. Label some from another drive.")
    return replace(opened, samples=[sample for sample in held_out if sample.image not in copies])


def choose(weights: Floats, rng: Generator) -> int:
    return int(rng.choice(len(weights), p=weights / weights.sum()))


class Source:
    """Reading every sample here finds a bad file before training starts."""

    def __init__(self, split: OpenSplit, labels: Labels) -> None:
        self.samples = split.samples
        counts = class_pixels(self.samples, len(split.classes.names))
        self.undrawn = [name for name, pixels in zip(split.classes.names, counts.sum(0), strict=True) if not pixels]
        self.matches = labels.classes.match(split.settings, split.classes, self.undrawn)
        self.translation = labels.translation(self.matches.values())
        self.pixels = np.zeros((len(self.samples), 256), np.int64)
        """By sample and label."""
        np.add.at(self.pixels.T, self.translation[: counts.shape[1]], counts.T)
        self.pixels[:, UNKNOWN] = 0
        self.totals = self.pixels.sum(0)

    def read(self, index: int) -> tuple[Pixels, Mask]:
        rgb, ids = self.samples[index].read()
        return rgb, cv2.LUT(ids, self.translation)

    def masks_at(self, native: Size, count: int) -> Iterator[Mask]:
        """Some of the masks, at the size at which the network sees their pictures."""
        for index in spread(len(self.samples), count):
            ids = self.read(index)[1]
            yield cv2.resize(ids, fit_size(size_of(ids), native, step=1), interpolation=cv2.INTER_NEAREST_EXACT)

    @cached_property
    def object_rarity(self) -> Floats:
        """By sample and label: its connected regions, over the label's pixels in the whole source."""
        objects = np.zeros(self.pixels.shape, np.float32)
        for index in track(range(len(self.samples)), "Counting objects"):
            ids = self.read(index)[1]
            for label in np.flatnonzero(self.pixels[index]):
                objects[index, label] = cv2.connectedComponents((ids == label).view(np.uint8))[0] - 1
        rarity: Floats = objects / np.maximum(self.totals, 1)
        return rarity

    def draw_rare(self, wanted: Mask, rng: Generator) -> tuple[int, int | None]:
        """A sample, and a label that it shows much of: one of those `wanted`, the rarer the likelier."""
        rarity = wanted * (self.totals > 0) / np.sqrt(np.maximum(self.totals, 1))
        if not rarity.any():
            return int(rng.integers(len(self.samples))), None
        label = choose(rarity, rng)
        return choose(np.sqrt(self.pixels[:, label]), rng), label
