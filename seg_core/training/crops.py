"""The stream of training crops. Crop number n depends on the seed and n alone, so a run resumes exactly."""

import math

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch.utils.data import Dataset

from seg_core.arrays import UNKNOWN, Floats, Mask, Pixels
from seg_core.datasets.camvid import Sample
from seg_core.datasets.taxonomy import CAMVID
from seg_core.training.appearance import change_appearance
from seg_core.training.losses import boundary_weights
from seg_core.training.recipe import Recipe

_OBJECTS = [CAMVID.id_of(name) for name in ("pole", "sign", "fence", "car", "pedestrian", "bicyclist")]
_PADDING_COLOUR = (110, 110, 110)
_MAX_ROLL_DEGREES = 4
_MAX_STRETCH = 1.2

Crop = tuple[torch.Tensor, torch.Tensor, torch.Tensor]
"""The picture (uint8 H x W x 3), and the class ids and loss weights at the loss's resolution."""


class Source:
    """Samples that are drawn with one share. Reading them all here finds a bad file before training starts."""

    def __init__(self, samples: list[Sample], share: float) -> None:
        self.samples, self.share = samples, share
        classes = len(CAMVID.names)
        self.pixels = np.array([np.bincount(s.read()[1].ravel(), minlength=256)[:classes] for s in samples])

    def draw(self, rng: Generator) -> Sample:
        return self.samples[rng.integers(len(self.samples))]

    def draw_rare(self, rng: Generator) -> tuple[Sample, int | None]:
        """A class, the rarer the likelier, and a sample that shows much of it."""
        totals = self.pixels.sum(0)
        if not totals.any():
            return self.draw(rng), None
        class_id = _choose(np.where(totals > 0, 1 / np.sqrt(np.maximum(totals, 1)), 0), rng)
        return self.samples[_choose(np.sqrt(self.pixels[:, class_id]), rng)], class_id


def _choose(weights: Floats, rng: Generator) -> int:
    return int(rng.choice(len(weights), p=weights / weights.sum()))


class Crops(Dataset[Crop]):
    def __init__(self, labelled: list[Source], taught: list[Source], recipe: Recipe) -> None:
        self.labelled, self.sources, self.recipe = labelled, labelled + taught, recipe

    def __getitem__(self, index: int) -> Crop:
        rng = np.random.default_rng([self.recipe.seed, index])
        settings, loss = self.recipe.augmentation, self.recipe.loss
        source = self.sources[_choose(np.array([source.share for source in self.sources]), rng)]
        # The teacher's small classes are too unreliable to seek out.
        rare = source in self.labelled and rng.random() < settings.rare_crops
        sample, centre_class = source.draw_rare(rng) if rare else (source.draw(rng), None)
        rgb, ids = sample.read()
        if rng.random() < settings.paste:
            self._paste_objects(rgb, ids, rng)
        rgb, ids = change_appearance(rgb, ids, settings, rng)

        to_crop = self._placement(ids, centre_class, rng)
        rgb = cv2.warpAffine(rgb, to_crop, settings.crop, flags=cv2.INTER_LINEAR, borderValue=_PADDING_COLOUR)
        stride = loss.label_stride
        to_labels = (to_crop - [0, 0, (stride - 1) / 2]) / stride
        label_size = (settings.crop[0] // stride, settings.crop[1] // stride)
        ids = cv2.warpAffine(ids, to_labels, label_size, flags=cv2.INTER_NEAREST, borderValue=(UNKNOWN,))
        if loss.kind == "boundary":
            weights = boundary_weights(ids, [distance / stride for distance in loss.boundary_distances])
        else:
            weights = (ids != UNKNOWN).astype(np.uint8)
        return torch.from_numpy(rgb), torch.from_numpy(ids), torch.from_numpy(weights)

    def _paste_objects(self, rgb: Pixels, ids: Mask, rng: Generator) -> None:
        """Objects keep their height in the picture, so their size still suits their distance."""
        sample, class_id = self.labelled[rng.integers(len(self.labelled))].draw_rare(rng)
        shift = np.array([[1, 0, rng.uniform(-0.3, 0.3) * ids.shape[1]], [0, 1, 0]])
        donor_rgb, donor_ids = sample.read()
        shift[:, :2] *= ids.shape[0] / donor_ids.shape[0]
        size = (ids.shape[1], ids.shape[0])
        donor_ids = cv2.warpAffine(donor_ids, shift, size, flags=cv2.INTER_NEAREST, borderValue=(UNKNOWN,))
        chosen = [c for c in _OBJECTS if c == class_id or rng.random() < 0.3]
        where = cv2.LUT(donor_ids, np.isin(np.arange(256), chosen).astype(np.uint8))
        cv2.copyTo(cv2.warpAffine(donor_rgb, shift, size), where, rgb)
        cv2.copyTo(donor_ids, where, ids)

    def _placement(self, ids: Mask, centre_class: int | None, rng: Generator) -> Floats:
        """The affine map from the picture to the crop: flip, zoom, stretch, roll and position."""
        settings, native = self.recipe.augmentation, self.recipe.network.size
        picture, crop = np.array(ids.shape[::-1]), np.array(settings.crop)
        zoom = math.sqrt(native[0] * native[1] / ids.size) * math.exp(rng.uniform(*sorted(np.log(settings.zoom))))
        scale = zoom * _MAX_STRETCH ** (rng.uniform(-0.5, 0.5) * np.array([1, -1]))
        half = np.minimum(crop / scale, picture) / 2
        # Drawing from beyond the valid range and clipping shows the picture's edges as often as its middle.
        centre = rng.uniform(half / 2, picture - half / 2)
        if centre_class is not None and (places := np.flatnonzero(ids == centre_class)).size:
            centre = np.array(divmod(rng.choice(places), ids.shape[1])[::-1]) + rng.uniform(-0.6, 0.6, 2) * half
        centre = np.clip(centre, half, picture - half)
        roll = math.radians(rng.uniform(-_MAX_ROLL_DEGREES, _MAX_ROLL_DEGREES)) * (rng.random() < 0.5)
        rotation = np.array([[math.cos(roll), -math.sin(roll)], [math.sin(roll), math.cos(roll)]])
        linear = rotation * scale * [rng.choice([-1, 1]), 1]
        return np.column_stack([linear, (crop - 1) / 2 - linear @ (centre - 0.5)])
