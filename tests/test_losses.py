import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from seg_core.datasets.layouts import open_dataset
from seg_core.training import losses
from seg_core.training.classes import Classes, Labels
from seg_core.training.losses import SegmentationLoss, boundary_weights, calibrate_boundaries, distillation_loss
from seg_core.training.recipe import Distillation, Loss
from seg_core.training.validation import Scores

PLAIN = {"kind": "cross_entropy"}


def labels_for(count, *sets):
    labels = Labels(Classes(names=list("abcdef"[:count]), colours=[(0, 0, 0)] * count, parts={}, void=[]))
    for members in sets:
        labels.number(members)
    return labels


def loss_for(count, *sets, **settings):
    return SegmentationLoss(Loss(**settings), torch.from_numpy(labels_for(count, *sets).members()))


def test_boundary_weights_fall_with_distance():
    ids = np.zeros((3, 12), np.uint8)
    ids[:, 0], ids[:, 1] = 255, 1
    assert boundary_weights(ids, [2, 4, 7])[1].tolist() == [0, 8, 8, 4, 4, 2, 2, 2, 1, 1, 1, 1]
    assert (boundary_weights(np.zeros((5, 5), np.uint8), [16, 64, 128]) == 1).all()


def test_measured_limits_give_each_weight_a_quarter_of_camvid(data):
    masks = [sample.read()[1] for sample in open_dataset(data / "camvid").split("train")[::8]]
    limits = calibrate_boundaries(masks)
    counts = np.bincount(np.ravel([boundary_weights(ids, limits) for ids in masks]))[[8, 4, 2, 1]]
    assert counts / counts.sum() == pytest.approx([0.25] * 4, abs=0.03)


def test_measured_limits_rise_even_where_the_quartiles_agree():
    assert calibrate_boundaries([np.indices((8, 8)).sum(0).astype(np.uint8) % 2]) == (2, 3, 4)


def test_the_boundary_loss_has_the_thesis_value_and_a_detached_focus():
    logits = torch.zeros(1, 2, 1, 2, requires_grad=True)
    ids, weights = torch.tensor([[[1, 255]]], dtype=torch.uint8), torch.tensor([[[8, 0]]])
    loss = loss_for(2)(logits, ids, weights)
    loss.backward()
    assert loss.item() == pytest.approx(7.1201, abs=1e-4)
    assert logits.grad[0, 1, 0].tolist() == pytest.approx([-0.5 * 8 * np.exp(0.25), 0])
    # The one labelled pixel has a soft IoU of a half.
    assert loss_for(2, jaccard=2)(logits, ids, weights).item() == pytest.approx(8.1201, abs=1e-4)
    assert loss_for(2, jaccard=1)(logits, torch.full_like(ids, 255), 0 * weights) == 0


def test_cross_entropy_equals_pytorchs():
    torch.manual_seed(0)
    logits, ids = torch.randn(2, 4, 5, 5), torch.tensor([0, 1, 2, 3, 255], dtype=torch.uint8).repeat(2, 5, 1)
    expected = torch.nn.functional.cross_entropy(logits, ids.long(), ignore_index=255)
    torch.testing.assert_close(loss_for(4, **PLAIN)(logits, ids, ids != 255), expected)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.floats(-25, 25), min_size=5, max_size=5), st.sets(st.integers(0, 4), min_size=2))
def test_nll_plus_and_its_gradient(values, members):
    members, logits = sorted(members), torch.tensor(values, requires_grad=True)
    loss = loss_for(5, members, **PLAIN)(logits.view(1, 5, 1, 1), torch.tensor([[[5]]]), torch.ones(1, 1, 1))
    loss.backward()
    torch.testing.assert_close(loss, logits.logsumexp(0) - logits[members].logsumexp(0), rtol=1e-5, atol=1e-5)
    within = torch.zeros(5).index_copy(0, torch.tensor(members), logits[members].softmax(0))
    torch.testing.assert_close(logits.grad, logits.softmax(0) - within, rtol=0, atol=1e-5)


def test_soft_iou_holds_against_a_class_only_the_sets_that_exclude_it():
    def soft_iou(second_label):
        loss = loss_for(3, [0, 1], [1, 2], jaccard=1, **PLAIN)
        return 1 - loss(torch.zeros(1, 3, 1, 2), torch.tensor([[[0, second_label]]]), torch.zeros(1, 1, 2)).item()

    assert [soft_iou(3), soft_iou(4)] == pytest.approx([1 / 3, 1 / 4])


def test_a_large_batch_taken_picture_by_picture_gives_the_same_gradient(monkeypatch):
    torch.manual_seed(0)
    logits, ids = torch.randn(3, 4, 4, 4, requires_grad=True), torch.randint(5, (3, 8, 8))
    loss = loss_for(4, [1, 2], jaccard=1)
    whole = torch.autograd.grad(loss(logits, ids, ids + 1), logits)
    monkeypatch.setattr(losses, "_SCORES_AT_ONCE", 1)
    torch.testing.assert_close(torch.autograd.grad(loss(logits, ids, ids + 1), logits), whole)


def test_distillation_within_labels_never_argues_with_them():
    members = torch.from_numpy(labels_for(3, [0, 1]).members())
    ids, taught = torch.tensor([[[0, 3]]]), torch.tensor([0.0, 2, 9]).view(1, 3, 1, 1).expand(1, 3, 1, 2)

    def pull(within_labels):
        logits = torch.zeros(1, 3, 1, 2, requires_grad=True)
        distillation_loss(logits, taught, ids, members, Distillation(model="", within_labels=within_labels)).backward()
        return (-logits.grad[0, :, 0].T).sign().tolist()

    assert pull(False) == [[-1, -1, 1]] * 2
    assert pull(True) == [[0, 0, 0], [-1, 1, 0]]


def test_validation_counts_only_what_partial_labels_decide():
    scores = Scores(labels_for(3, [1, 2]))
    scores.add(np.array([[0, 0, 1, 3, 3, 3, 255]], np.uint8), np.array([[0, 255, 1, 0, 1, 2, 0]], np.uint8))
    assert scores.iou == pytest.approx({"a": 100 / 3, "b": 100})
