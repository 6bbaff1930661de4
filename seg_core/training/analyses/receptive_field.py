"""The effective receptive field: where the pixels lie that the central prediction depends on most."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from seg_core.arrays import Floats, Mask, size_of
from seg_core.errors import SegError
from seg_core.models.swiftnet import resize_like
from seg_core.progress import track
from seg_core.recordings.images import read_rgb
from seg_core.training.analyses.finding import Finding, new_plot
from seg_core.training.analyses.frames import Frames
from seg_core.training.analyses.subject import Subject

KEPT_SHARE = 100_000 / (1024 * 2048)
"""The thesis keeps 100,000 pixels of a Cityscapes frame."""


def central_influence(network: nn.Module, image: Tensor) -> Floats:
    """H x W: the size of the gradient of the central pixel's winning logit."""
    image = image.detach().requires_grad_()
    height, width = image.shape[-2:]
    winning = resize_like(network(image), image)[0, :, height // 2, width // 2].max()
    return torch.autograd.grad(winning, image)[0][0].abs().sum(0).cpu().numpy()


def strongest(influence: Floats) -> Mask:
    """A network that sees only a small patch leaves the rest at zero, and those pixels are never kept."""
    kept: Mask = influence > np.quantile(influence, 1 - KEPT_SHARE)
    return kept


def receptive_field(subject: Subject, frames: Frames) -> Finding:
    spreads, often = [], None
    for sample in track(frames.samples, "Differentiating"):
        kept = strongest(central_influence(subject.network, subject.as_input(read_rgb(sample.image))))
        rows, columns = np.nonzero(kept)
        if not len(rows):
            raise SegError(f"The output of '{subject.name}' does not depend on {sample.image}. Check its training.")
        # The last is the spread of a disc of as many pixels, which no other shape undercuts on both axes.
        spreads.append((columns.std(), rows.std(), np.sqrt(len(rows) / np.pi) / 2))
        often = np.zeros(kept.shape, np.float32) if often is None else often
        often += cv2.resize(kept.astype(np.float32), size_of(often)) / len(frames.samples)
    assert often is not None
    horizontal, vertical, disc = np.mean(spreads, axis=0).tolist()
    width, height = size_of(often)
    summary = (
        f"Standard deviation at {width}x{height}: {horizontal:.1f} pixels horizontally and {vertical:.1f} vertically. "
        f"A disc would have {disc:.1f}."
    )

    plot, (axes,) = new_plot(f"Effective receptive field of {subject.name} ({frames})", height=5.5)
    shown = axes.imshow(100 * often, cmap="magma", extent=(-width / 2, width / 2, height / 2, -height / 2))
    axes.errorbar(0, 0, vertical, horizontal, color="deepskyblue", capsize=4)
    axes.set(xlabel="pixels from the centre", title=f"standard deviation {horizontal:.1f} by {vertical:.1f}")
    plot.colorbar(shown, label=f"% of frames in which a pixel is among the top {KEPT_SHARE:.1%}")
    figures = {"horizontal": horizontal, "vertical": vertical, "disc": disc, "size": f"{width}x{height}"}
    return Finding({**figures, "model": subject.name, **frames.figures()}, plot, summary)
