"""The losses of the SwiftNet thesis (boundary-aware, NLL+), a soft IoU term and distillation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from seg_core.arrays import UNKNOWN, Floats, Mask
from seg_core.training.recipe import Distillation, Loss

BOUNDARY_WEIGHTS = np.array([8, 4, 2, 1], np.uint8)
FOCUS = 0.5
"""The thesis's gamma."""
_FAR = 4096
_SCORES_AT_ONCE = 2**26


def boundary_distances(ids: Mask) -> Floats:
    """Each pixel's distance to another label: 1 where it touches one, and 0 where it is unlabelled."""
    distances = np.zeros(ids.shape, np.float32)
    for class_id in np.flatnonzero(np.bincount(ids.ravel())[:UNKNOWN]):
        distances += cv2.distanceTransform((ids == class_id).view(np.uint8), cv2.DIST_L2, 5)
    return np.minimum(distances, _FAR)


def boundary_weights(ids: Mask, limits: Sequence[float]) -> Mask:
    """Unlabelled pixels weigh 0."""
    distances = boundary_distances(ids)
    weights: Mask = BOUNDARY_WEIGHTS[sum(distances >= limit for limit in limits)] * (ids != UNKNOWN)
    return weights


def calibrate_boundaries(masks: Iterable[Mask]) -> tuple[float, float, float]:
    """The limits that put a quarter of the labelled pixels under each weight."""
    counts = np.zeros(_FAR + 1, np.int64)
    for ids in masks:
        counts += np.bincount(np.rint(boundary_distances(ids)[ids != UNKNOWN]).astype(int), minlength=_FAR + 1)
    near, middle, far = np.searchsorted(counts.cumsum(), counts.sum() * np.array([0.25, 0.5, 0.75])).tolist()
    near = max(near, 2)
    middle = max(middle, near + 1)
    return near, middle, max(far, middle + 1)


def _resize(logits: Tensor, ids: Tensor) -> Tensor:
    return functional.interpolate(logits.float().contiguous(), ids.shape[-2:], mode="bilinear")


def _per_pixel(table: Tensor, ids: Tensor) -> Tensor:
    """N x C x H x W, from a table of 256 x C."""
    return table.T.contiguous().index_select(1, ids.flatten()).view(-1, *ids.shape).movedim(0, 1)


@dataclass(frozen=True)
class SegmentationLoss:
    """The mean over labelled pixels of -log P(the label's classes), with the logits resized to the labels."""

    settings: Loss
    members: Tensor
    """256 x C: 1 where a label leaves a class open."""

    def __call__(self, logits: Tensor, ids: Tensor, weights: Tensor) -> Tensor:
        ids = ids.long()
        if ids.numel() * logits.shape[1] <= _SCORES_AT_ONCE:
            sums = self._sums(logits, ids, weights)
        else:
            # With many classes, the full-size scores of a batch would take more memory than the network.
            pictures = zip(logits.split(1), ids.split(1), weights.split(1), strict=True)
            sums = torch.stack([checkpoint(self._sums, *picture, use_reentrant=False) for picture in pictures]).sum(0)
        loss = sums[0] / (ids != UNKNOWN).sum().clamp(min=1)
        if self.settings.jaccard:
            overlap, wrongly_claimed = sums[1:].chunk(2)
            area = torch.bincount(ids.flatten(), minlength=256)[: logits.shape[1]]
            missed = 1 - overlap / (area + wrongly_claimed).clamp(min=1)
            loss = loss + self.settings.jaccard * (missed * (area > 0)).sum() / (area > 0).sum().clamp(min=1)
        return loss

    def _sums(self, logits: Tensor, ids: Tensor, weights: Tensor) -> Tensor:
        """The weighted loss, and for the soft IoU each class's right and wrong probability."""
        scores = _resize(logits, ids).softmax(1)
        allowed = scores * _per_pixel(self.members, ids)
        true = allowed.sum(1)
        focus = torch.exp(FOCUS * (1 - true.detach())) if self.settings.kind == "boundary" else 1
        loss = -(weights * focus * (true + 1e-30).log()).sum()[None]
        if not self.settings.jaccard:
            return loss
        # A label that leaves several classes open is evidence for none of them.
        overlap = scores.new_zeros(256).index_add(0, ids.flatten(), true.flatten())[: scores.shape[1]]
        return torch.cat([loss, overlap, scores.sum((0, 2, 3)) - allowed.sum((0, 2, 3))])


def spare(ids: Tensor, taught: Tensor, channels: Tensor, labels: Tensor) -> Tensor:
    """`ids`, with UNKNOWN where a marked label covers what `taught` gives to a marked channel."""
    seen = channels[_resize(taught, ids).max(1).indices]
    return ids.masked_fill(seen & labels[ids.long()], UNKNOWN)


def distillation_loss(logits: Tensor, taught: Tensor, ids: Tensor, members: Tensor, settings: Distillation) -> Tensor:
    """The KL divergence from `taught`, at the resolution of `logits`. All three tensors hold the same classes."""
    taught, logits = _resize(taught, logits) / settings.temperature, logits.float() / settings.temperature
    counted: Tensor | int = 1
    if settings.within_labels:
        ids = functional.interpolate(ids[:, None].float(), logits.shape[-2:], mode="nearest-exact")[:, 0].long()
        ruled_out = _per_pixel(members, ids) == 0
        taught, logits = taught.masked_fill(ruled_out, -1e4), logits.masked_fill(ruled_out, -1e4)
        counted = ~ruled_out
    divergence = functional.kl_div(logits.log_softmax(1), taught.log_softmax(1), reduction="none", log_target=True)
    return settings.weight * settings.temperature**2 * (divergence * counted).sum(1).mean()
