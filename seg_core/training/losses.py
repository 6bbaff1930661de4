"""The boundary-aware loss of the SwiftNet thesis, and a soft IoU term."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from seg_core.arrays import UNKNOWN, Mask
from seg_core.training.recipe import Loss

BOUNDARY_WEIGHTS = np.array([8, 4, 2, 1], np.uint8)
FOCUS = 0.5
"""The thesis's gamma."""


def boundary_weights(ids: Mask, distances: Sequence[float]) -> Mask:
    """Each pixel's weight, from its distance to another label. Unlabelled pixels weigh 0."""
    weights = np.zeros(ids.shape, np.uint8)
    for class_id in np.flatnonzero(np.bincount(ids.ravel())[:UNKNOWN]):
        inside = ids == class_id
        distance = cv2.distanceTransform(inside.view(np.uint8), cv2.DIST_L2, 5)[inside]
        weights[inside] = BOUNDARY_WEIGHTS[sum(distance >= limit for limit in distances)]
    return weights


def segmentation_loss(logits: Tensor, ids: Tensor, weights: Tensor, settings: Loss) -> Tensor:
    """The mean over labelled pixels, with the logits resized to the labels."""
    logits = functional.interpolate(logits.float().contiguous(), ids.shape[-2:], mode="bilinear")
    labelled = ids != UNKNOWN
    truth = (ids * labelled).long()
    log_scores = logits.log_softmax(1)
    log_true = log_scores.gather(1, truth[:, None])[:, 0]
    focus = torch.exp(FOCUS * (1 - log_true.detach().exp())) if settings.kind == "boundary" else 1
    loss = -(weights * focus * log_true).sum() / labelled.sum().clamp(min=1)
    if settings.jaccard:
        zeros = logits.new_zeros(logits.shape[1])
        area = zeros.index_add(0, truth.flatten(), labelled.flatten().float())
        overlap = zeros.index_add(0, truth.flatten(), (log_true.exp() * labelled).flatten())
        claimed = (log_scores.exp() * labelled[:, None]).sum((0, 2, 3))
        missed = 1 - overlap / (claimed + area - overlap).clamp(min=1)
        loss = loss + settings.jaccard * (missed * (area > 0)).sum() / (area > 0).sum().clamp(min=1)
    return loss
