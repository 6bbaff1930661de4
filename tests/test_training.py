import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from commands import refusal, seg
from PIL import Image

from seg_core import SegError, Segmenter
from seg_core.datasets.camvid import open_split
from seg_core.recordings.images import read_ids
from seg_core.settings import parse
from seg_core.training.checkpoint import load_checkpoint
from seg_core.training.crops import Crops, Source
from seg_core.training.depthwise import speed_up_depthwise
from seg_core.training.loop import train
from seg_core.training.losses import boundary_weights, segmentation_loss
from seg_core.training.recipe import Loss, Recipe, read_recipe

RECIPES = Path(__file__).parents[1] / "recipes"
TINY = {
    "name": "tiny",
    "terms": "Tests only.",
    "network": {"name": "swiftnet-mnv4s", "decoder_width": 16, "pretrained": False, "size": [96, 64]},
    "train": [{"root": "stripes", "split": "train"}],
    "validation": {"root": "stripes", "split": "val"},
    "augmentation": {"crop": [64, 64], "zoom": [1, 1.3]},
    "schedule": {"steps": 60, "batch": 4, "learning_rate": 0.01},
}
EVERY_CHANGE = dict.fromkeys(["rare_crops", "paste", "sky", "ground", "night", "bonnet", "colour", "optics"], 0.5)


def recipe(**changes):
    return parse(Recipe, {**TINY, **changes}, "test")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Blue is sky, red is road and green is tree, wherever they are."""
    root, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    for split in ("train", "val"):
        for folder in (split, f"{split}annot"):
            (root / "stripes" / folder).mkdir(parents=True)
        for index in range(8):
            kinds = rng.integers(0, 3, (2, 3)).repeat(32, 0).repeat(32, 1)
            rgb = 200 * np.eye(3)[kinds] + rng.integers(0, 40, (64, 96, 3))
            Image.fromarray(rgb.astype(np.uint8)).save(root / f"stripes/{split}/{index}.png")
            Image.fromarray(np.array([3, 5, 0], np.uint8)[kinds]).save(root / f"stripes/{split}annot/{index}.png")
    return root


def test_from_recipe_to_masks(root, tmp_path):
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(TINY))
    checkpoint, model = tmp_path / "run/checkpoint.safetensors", tmp_path / "tiny.onnx"
    assert "validation mIoU" in seg("train", tmp_path / "tiny.yaml", "--data-root", root, "-o", tmp_path / "run").stderr
    seg("export", checkpoint, "--data-root", root, "-o", model)
    seg("eval", root / "stripes", "-m", model, "--json", tmp_path / "scores.json")
    assert json.loads((tmp_path / "scores.json").read_text())["pixel_accuracy"] > 85
    assert Segmenter(model).model.info.terms == "Tests only."
    assert str(root).encode() not in model.read_bytes() + model.with_suffix(".safetensors").read_bytes()
    assert "already exists" in refusal("export", checkpoint, "-o", model)
    assert "replace the checkpoint" in refusal(
        "export", checkpoint, "-o", checkpoint.with_suffix(".onnx"), "--overwrite"
    )


def test_a_resumed_run_ends_with_the_same_weights(root, tmp_path):
    short = recipe(schedule={"steps": 6, "batch": 2}, augmentation={"crop": [64, 64], **EVERY_CHANGE})
    straight = load_checkpoint(train(short, root, tmp_path / "straight"))
    paused = load_checkpoint(train(short, root, tmp_path / "resumed", stop_after=3))
    resumed = load_checkpoint(train(short, root, tmp_path / "resumed"))
    assert (paused.step, resumed.step) == (3, 6)
    assert not torch.equal(paused.weights["head.conv.weight"], resumed.weights["head.conv.weight"])
    torch.testing.assert_close(resumed.weights, straight.weights, rtol=0, atol=0)
    with pytest.raises(SegError, match="different recipe"):
        train(recipe(), root, tmp_path / "resumed")


def test_overlapping_splits_are_refused(root, tmp_path):
    with pytest.raises(SegError, match="also trained on"):
        train(recipe(validation={"root": "stripes", "split": "train"}), root, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_run_that_never_began_does_not_block_its_corrected_recipe(root, tmp_path):
    with pytest.raises(SegError, match="teacher 'typo'"):
        train(recipe(teacher={"encoder": "typo", "folders": [{"images": "stripes/train"}]}), root, tmp_path)
    assert load_checkpoint(train(recipe(), root, tmp_path, stop_after=1)).step == 1


def test_the_teacher_keeps_within_coarse_labels(root, tmp_path):
    folder = {"images": "stripes/train", "labels": "stripes/trainannot", "allowed": {3: ["car"], 5: ["tree", "fence"]}}
    teacher = {"encoder": "vit_tiny_patch16_224", "pretrained": False, "examples": 8, "steps": 30, "folders": [folder]}
    train(recipe(teacher={**teacher, "min_confidence": 0}), root, tmp_path, stop_after=1)
    coarse = np.stack([read_ids(root / f"stripes/trainannot/{index}.png") for index in range(8)])
    taught = np.stack([read_ids(tmp_path / f"teacher/0/{index}.png") for index in range(8)])
    assert set(taught[coarse == 3]) == {8}
    assert set(taught[coarse == 5]) <= {5, 7}
    assert np.mean(taught[coarse == 0] == 0) > 0.8


@pytest.mark.parametrize("stride", [1, 2])
def test_labels_stay_on_their_pixels(root, stride):
    moved = {"crop": [64, 64], "zoom": [0.6, 2], "rare_crops": 0.5, "paste": 0.5}
    sources = [Source(open_split(root / "stripes", "train"), 1)]
    crops = Crops(sources, [], recipe(augmentation=moved, loss={"label_stride": stride}))
    agreement = []
    for index in range(40):
        rgb, ids, weights = (tensor.numpy() for tensor in crops[index])
        seen = np.array([3, 5, 0])[rgb.reshape(64 // stride, stride, -1, stride, 3).mean((1, 3)).argmax(2)]
        assert np.array_equal(weights == 0, ids == 255)
        agreement.append(np.mean((seen == ids)[ids != 255]))
    assert np.mean(agreement) > 0.997


def test_boundary_weights_fall_with_distance():
    ids = np.zeros((3, 12), np.uint8)
    ids[:, 0], ids[:, 1] = 255, 1
    assert boundary_weights(ids, [2, 4, 7])[1].tolist() == [0, 8, 8, 4, 4, 2, 2, 2, 1, 1, 1, 1]
    assert (boundary_weights(np.zeros((5, 5), np.uint8), [16, 64, 128]) == 1).all()


def test_the_boundary_loss_has_the_thesis_value_and_a_detached_focus():
    logits = torch.zeros(1, 2, 1, 2, requires_grad=True)
    ids, weights = torch.tensor([[[1, 255]]], dtype=torch.uint8), torch.tensor([[[8, 0]]], dtype=torch.uint8)
    loss = segmentation_loss(logits, ids, weights, Loss())
    loss.backward()
    assert loss.item() == pytest.approx(7.1201, abs=1e-4)
    assert logits.grad[0, 1, 0].tolist() == pytest.approx([-0.5 * 8 * np.exp(0.25), 0])
    # The one labelled pixel has a soft IoU of a half.
    assert segmentation_loss(logits, ids, weights, Loss(jaccard=2)).item() == pytest.approx(8.1201, abs=1e-4)
    assert segmentation_loss(logits, torch.full_like(ids, 255), 0 * weights, Loss(jaccard=1)) == 0


def test_cross_entropy_equals_pytorchs():
    torch.manual_seed(0)
    logits, ids = torch.randn(2, 4, 5, 5), torch.tensor([0, 1, 2, 3, 255], dtype=torch.uint8).repeat(2, 5, 1)
    expected = torch.nn.functional.cross_entropy(logits, ids.long(), ignore_index=255)
    torch.testing.assert_close(segmentation_loss(logits, ids, ids != 255, Loss(kind="cross_entropy")), expected)


@pytest.mark.parametrize(("side", "stride", "height"), [(3, 1, 8), (3, 2, 8), (5, 2, 9), (5, 1, 2)])
def test_fast_depthwise_gradients_equal_pytorchs(side, stride, height):
    torch.manual_seed(0)
    plain = torch.nn.Conv2d(6, 6, side, stride, side // 2, groups=6, bias=False)
    fast, features = copy.deepcopy(plain), torch.randn(2, 6, height, 7, requires_grad=True)
    speed_up_depthwise(fast)
    assert type(fast(features).grad_fn) is not type(plain(features).grad_fn)
    gradients = [
        torch.autograd.grad(layer(features).square().sum(), [features, layer.weight]) for layer in (fast, plain)
    ]
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)


def test_a_pickle_is_not_opened(tmp_path):
    (tmp_path / "old.pt").write_bytes(pickle.dumps({"weights": 1}))
    with pytest.raises(SegError, match="not a checkpoint"):
        load_checkpoint(tmp_path / "old.pt")


@pytest.mark.parametrize("path", sorted(RECIPES.glob("*.yaml")), ids=lambda path: path.stem)
def test_shipped_recipes_are_valid_and_never_see_a_test_split(path):
    shipped = read_recipe(path)
    assert "test" not in [split.split for split in (*shipped.train, shipped.validation) if split]


def test_the_street_recipe_is_the_one_that_trained_the_shipped_weights(street):
    checkpoint = load_checkpoint(street.model.path.with_suffix(".safetensors"))
    assert checkpoint.recipe == read_recipe(RECIPES / "street.yaml")
    assert checkpoint.step == checkpoint.recipe.schedule.steps
