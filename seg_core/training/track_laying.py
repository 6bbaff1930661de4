"""Rendered rails on labelled street pictures, with the labels to match."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from seg_core.arrays import UNKNOWN, Mask, Pixels
from seg_core.scenes.tracks import Surface, paint_tracks, read_layouts
from seg_core.training.classes import Labels
from seg_core.training.recipe import Tracks

_SEAM = np.ones((11, 11), np.uint8)


class TrackLayer:
    def __init__(self, settings: Tracks, labels: Labels, data_root: Path) -> None:
        self.probability = settings.probability
        self.layouts = read_layouts(data_root / settings.layouts) if settings.layouts else []
        self.label_of = np.full(256, UNKNOWN, np.uint8)
        self.label_of[[Surface.TRACK, Surface.BED]] = labels.named(settings.track), labels.named(settings.bed)
        self.ground, self.paved = labels.within("road", "sidewalk"), labels.within("road")

    def __call__(self, rgb: Pixels, ids: Mask, rng: Generator) -> tuple[Pixels, Mask]:
        if rng.random() >= self.probability:
            return rgb, ids
        ground: Mask = cv2.LUT(ids, self.ground)
        # Unlabelled seams in the ground would show through the ballast.
        ground |= cv2.morphologyEx(ground, cv2.MORPH_CLOSE, _SEAM) & (ids == UNKNOWN)
        rgb, surface = paint_tracks(rgb, ground.view(bool), cv2.LUT(ids, self.paved).view(bool), self.layouts, rng)
        return rgb, np.where(surface == Surface.UNCHANGED, ids, self.label_of[surface])
