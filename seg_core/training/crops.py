"""The stream of training crops. Crop number n depends on the seed and n alone, so a run resumes exactly."""

from bisect import bisect_right
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch.utils.data import Dataset

from seg_core.arrays import UNKNOWN, Mask, Pixels
from seg_core.training.appearance import Appearance
from seg_core.training.classes import Labels
from seg_core.training.losses import boundary_weights, calibrate_boundaries
from seg_core.training.pasting import Crowd, paste_objects
from seg_core.training.placement import place_as_thesis, place_freely
from seg_core.training.recipe import Recipe
from seg_core.training.sources import Source, choose
from seg_core.training.stages import Span
from seg_core.training.track_laying import TrackLayer

_PADDING_COLOUR = (110, 110, 110)
_MASKS_TO_MEASURE = 200

Crop = tuple[torch.Tensor, torch.Tensor, torch.Tensor]
"""The picture (uint8 H x W x 3), and the labels and loss weights at the loss's resolution."""


@dataclass(frozen=True)
class _Feed:
    source: Source
    share: float
    limits: tuple[float, ...]
    """The boundary loss's distances; empty where all pixels weigh alike."""
    taught: bool


class Crops(Dataset[Crop]):
    def __init__(
        self, recipe: Recipe, labels: Labels, sources: list[Source], spans: list[Span], data_root: Path
    ) -> None:
        """`sources` follow the recipe: its training splits, and then its teacher's folders."""
        self.recipe, self.spans, settings = recipe, spans, recipe.augmentation
        self.labelled = sources[: len(recipe.train)]
        mix = [(split.share, split.exact_boundaries, False) for split in recipe.train]
        mix += [(folder.share, True, True) for folder in (recipe.teacher.folders if recipe.teacher else ())]
        self.feeds = [
            _Feed(source, share, self._boundary_limits(source) if exact else (), taught)
            for source, (share, exact, taught) in zip(sources, mix, strict=True)
        ]
        self.appearance = Appearance(settings, labels)
        self.tracks = TrackLayer(settings.tracks, labels, data_root) if settings.tracks else None
        self.crowd = None
        if settings.bystanders:
            person = labels.named([settings.bystanders.person])
            self.crowd = Crowd(self.labelled, person, labels.within(settings.bystanders.floor))
        self.objects = labels.within(*settings.paste_classes)
        self.rare = labels.within(*(settings.rare_classes or labels.classes.universal))
        self.class_weights = np.ones(256, np.float32)
        for name, weight in recipe.loss.class_weights.items():
            self.class_weights[labels.within(name) > 0] = weight
        if settings.roulette or (settings.jitter == "thesis" and settings.rare_crops):
            # Counted here, so that each loader process need not.
            self.wheels = [feed.source.object_rarity.sum(1) for feed in self.feeds]

    def _boundary_limits(self, source: Source) -> tuple[float, ...]:
        loss = self.recipe.loss
        if loss.kind != "boundary":
            return ()
        if loss.boundary_distances == "measured":
            return calibrate_boundaries(source.masks_at(self.recipe.network.size, _MASKS_TO_MEASURE))
        return loss.boundary_distances

    def __getitem__(self, number: int) -> Crop:
        rng = np.random.default_rng([self.recipe.seed, number])
        settings, native = self.recipe.augmentation, self.recipe.network.size
        span = self.spans[bisect_right([span.first_crop for span in self.spans], number) - 1]
        feed, index, sought = self._draw(rng)
        rgb, ids = self._change(*feed.source.read(index), rng)
        if settings.jitter == "thesis":
            to_crop, smoothing = place_as_thesis(ids, sought, native, span, rng), cv2.INTER_CUBIC
        else:
            to_crop, smoothing = place_freely(ids, sought, native, span, settings.stretch, rng), cv2.INTER_LINEAR
        rgb = cv2.warpAffine(rgb, to_crop, span.crop, flags=smoothing, borderValue=_PADDING_COLOUR)
        stride = self.recipe.loss.label_stride
        to_labels = (to_crop - [0, 0, (stride - 1) / 2]) / stride
        label_size = (span.crop[0] // stride, span.crop[1] // stride)
        ids = cv2.warpAffine(ids, to_labels, label_size, flags=cv2.INTER_NEAREST, borderValue=(UNKNOWN,))
        weights = boundary_weights(ids, [limit / stride for limit in feed.limits]) if feed.limits else ids != UNKNOWN
        return (
            torch.from_numpy(rgb),
            torch.from_numpy(ids),
            torch.from_numpy(weights * cv2.LUT(ids, self.class_weights)),
        )

    def _draw(self, rng: Generator) -> tuple[_Feed, int, int | None]:
        """A feed, one of its samples, and perhaps a label that the crop should show."""
        settings = self.recipe.augmentation
        which = choose(np.array([feed.share for feed in self.feeds]), rng)
        feed, source = self.feeds[which], self.feeds[which].source
        # The teacher's small classes are too unreliable to seek out.
        rare = not feed.taught and rng.random() < settings.rare_crops
        if rare and settings.jitter == "free":
            return feed, *source.draw_rare(self.rare, rng)
        roulette = settings.roulette and self.wheels[which].any()
        index = choose(self.wheels[which], rng) if roulette else int(rng.integers(len(source.samples)))
        if rare and (rarity := source.object_rarity[index] * self.rare).any():
            return feed, index, choose(rarity, rng)
        return feed, index, None

    def _change(self, rgb: Pixels, ids: Mask, rng: Generator) -> tuple[Pixels, Mask]:
        settings = self.recipe.augmentation
        if self.tracks:
            rgb, ids = self.tracks(rgb, ids, rng)
        if rng.random() < settings.paste:
            paste_objects(rgb, ids, self.labelled[rng.integers(len(self.labelled))], self.objects, rng)
        if self.crowd and settings.bystanders and rng.random() < settings.bystanders.probability:
            self.crowd.stand_on_floor(rgb, ids, rng)
        return self.appearance(rgb, ids, rng)
