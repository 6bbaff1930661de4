"""How accuracy falls as residual units are deleted at test time."""

import math
import random
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import numpy as np
import torch
from matplotlib.ticker import MaxNLocator, ScalarFormatter
from torch import Tensor, nn

from seg_core.arrays import size_of
from seg_core.errors import SegError
from seg_core.evaluation.confusion import Confusion, mean
from seg_core.models import SwiftNet
from seg_core.progress import track
from seg_core.training.analyses.finding import Finding, new_plot
from seg_core.training.analyses.frames import Frames
from seg_core.training.analyses.subject import Subject


class _Zero(nn.Module):
    def forward(self, branch: Tensor) -> Tensor:
        return torch.zeros_like(branch)


def residual_units(network: SwiftNet) -> dict[str, nn.Module]:
    """By name. A pyramid has each unit once for every level."""
    # timm passes every residual branch through `drop_path`, just before the sum.
    return {
        name: module
        for name, module in network.named_modules()
        if hasattr(module, "drop_path") and getattr(module, "has_skip", True)
    }


@contextmanager
def deleted(units: Iterable[nn.Module]) -> Iterator[None]:
    """The shortcut stays, with its projection and the ReLU after the sum."""
    originals = {unit: unit.drop_path for unit in units}
    for unit in originals:
        unit.drop_path = _Zero()
    try:
        yield
    finally:
        for unit, original in originals.items():
            unit.drop_path = original


def draw_subsets(names: list[str], size: int, limit: int, rng: random.Random) -> list[tuple[str, ...]]:
    subsets: dict[tuple[str, ...], None] = {}
    while len(subsets) < min(limit, math.comb(len(names), size)):
        subsets[tuple(sorted(rng.sample(names, size)))] = None
    return list(subsets)


def unit_deletion(subject: Subject, frames: Frames, class_map: Path | None, subsets: int, seed: int) -> Finding:
    units = residual_units(subject.network)
    if not units:
        raise SegError(f"The encoder of '{subject.name}' has no residual units. Analyse a ResNet or a MobileNet.")
    classes, rng = subject.share_classes(frames.dataset.classes, class_map), random.Random(seed)
    by_count = [draw_subsets(list(units), count, subsets, rng) for count in range(len(units) + 1)]
    confusions = {subset: Confusion(classes.names) for drawn in by_count for subset in drawn}
    passes, loaded = len(frames.samples) * len(confusions), None
    for sample, subset in track(product(frames.samples, confusions), "Scoring", passes):
        if sample is not loaded:
            loaded, (rgb, truth) = sample, sample.read()
            image = subject.as_input(rgb)
        with deleted(units[name] for name in subset):
            confusions[subset].add(*classes.translate(truth, subject.predict(image, size_of(truth))))
    if all(confusions[()].recall[name] is None for name in classes.mean_names):
        raise frames.nothing_labelled()
    miou = {subset: mean(map(confusion.iou.get, classes.mean_names)) for subset, confusion in confusions.items()}
    scores = [[miou[subset] for subset in drawn] for drawn in by_count]

    plot, (axes,) = new_plot(f"Deleting residual units of {subject.name} ({frames})")
    axes.boxplot(scores, positions=range(len(scores)), flierprops={"markersize": 3})
    axes.xaxis.set(major_locator=MaxNLocator(steps=[1, 2, 5, 10], integer=True), major_formatter=ScalarFormatter())
    axes.set(xlabel=f"deleted units, of {len(units)}", ylabel="mIoU, %", ylim=(0, None))
    axes.grid(axis="y", alpha=0.3)
    medians = [float(np.median(values)) for values in scores]
    figures = {
        "units": list(units),
        "median_miou": medians,
        "trials": [{"deleted": list(subset), "miou": value} for subset, value in miou.items()],
        "seed": seed,
    }
    lines = ["deleted  median mIoU", *(f"{count:7}  {value:11.1f}" for count, value in enumerate(medians))]
    return Finding({**figures, "model": subject.name, **frames.figures()}, plot, "\n".join(lines))
