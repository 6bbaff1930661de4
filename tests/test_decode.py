"""The boundary-only decode against plain bilinear resizing and argmax."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from seg_core.inference.decode import decode_mask
from seg_core.inference.segmentation import Segmentation


def resized(logits, size):
    return torch.nn.functional.interpolate(torch.from_numpy(logits).double()[None], size[::-1], mode="bilinear")[
        0
    ].numpy()


@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    shape=st.tuples(st.integers(1, 20), st.integers(1, 14), st.integers(1, 40)),
    size=st.tuples(st.integers(1, 130), st.integers(1, 70)),
    texture=st.sampled_from(["noise", "smooth", "steps"]),
    seed=st.integers(0, 2**32 - 1),
)
def test_equals_bilinear_resize_and_argmax(shape, size, texture, seed):
    logits = np.random.default_rng(seed).normal(0, 3, shape).astype(np.float32)
    if texture == "smooth":
        logits = resized(logits[:, :3, :4], shape[:0:-1]).astype(np.float32)
    elif texture == "steps":
        logits = np.round(logits / 3)
    mask, finite = decode_mask(logits, size)
    scores = resized(logits, size)
    assert finite
    assert (mask.shape, mask.dtype) == (size[::-1], np.uint8)
    shortfall = scores.max(0) - np.take_along_axis(scores, mask[None].astype(int), 0)[0]
    assert shortfall.max() < 1e-5


def test_the_lowest_id_wins_a_tie():
    logits = np.zeros((5, 2, 2), np.float32)
    logits[[1, 3], :, 0] = logits[[2, 4], :, 1] = 1
    assert decode_mask(logits, (3, 1))[0].tolist() == [[1, 1, 2]]
    assert decode_mask(logits[:3], (3, 1))[0].tolist() == [[1, 1, 2]]


def test_a_class_that_wins_no_corner_can_win_between_them():
    logits = np.array([[[4, 0]], [[3, 3]], [[0, 4]]], np.float32)
    assert decode_mask(logits, (5, 1))[0].tolist() == [[0, 0, 1, 2, 2]]


def test_no_ids_are_invented_between_two_classes():
    logits = np.full((11, 96, 128), -9, np.float32)
    logits[0, :, :64] = logits[10, :, 64:] = 9
    mask, _ = decode_mask(logits, (1280, 720))
    assert (mask[:, :640] == 0).all()
    assert (mask[:, 640:] == 10).all()


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("channel", [0, 2, 3])
def test_non_finite_logits_give_unknown_not_class_zero(value, channel):
    logits = np.zeros((4, 8, 8), np.float32)
    logits[1] = 5
    logits[channel, 4, 4] = value
    result = Segmentation(logits, (32, 32))
    expected = np.ones((32, 32), np.uint8)
    expected[14:22, 14:22] = 255
    assert not result.finite
    assert np.array_equal(result.mask, expected)
    assert result.confidence[18, 18] < result.confidence[0, 0] / 3


def test_confidence_is_the_winning_probability():
    logits = np.log(np.array([[[0.2, 0.4]], [[0.8 - 1e-9, 0.3]], [[1e-9, 0.3]]], np.float32))
    result = Segmentation(logits, (2, 1))
    assert result.confidence.tolist() == [[204, 102]]
    assert result.unsure_share == 0.5
