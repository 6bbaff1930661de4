import copy
import json
import pickle
import shutil
import signal
import subprocess
import time
from itertools import pairwise

import numpy as np
import pytest
import torch
import yaml
from commands import SEG, refusal, seg
from PIL import Image
from stripes import TINY, recipe
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from seg_core import SegError, Segmenter
from seg_core.recordings.images import read_ids, read_rgb
from seg_core.training.checkpoint import load_checkpoint
from seg_core.training.depthwise import speed_up_depthwise
from seg_core.training.export import export
from seg_core.training.loop import train
from seg_core.training.rounding import rounded_like_int8

EVERY_CHANGE = dict.fromkeys(["rare_crops", "paste", "sky", "ground", "night", "bonnet", "colour", "optics"], 0.5)
REDS = {"root": "reds", "split": "all", "names": ["background", "road"]}
STAGES = [
    {"steps": 2, "batch": 4},
    {"epochs": 0.5, "crop": [96, 64], "zoom": [1, 2], "freeze_norms": True, "reset_optimizer": True},
    {"steps": 2, "freeze_norms": True, "int8": True},
]


def assert_same(first, second):
    for group in ("weights", "optimizer", "averaged"):
        torch.testing.assert_close(getattr(first, group), getattr(second, group), rtol=0, atol=0)


def written(folder, **changes):
    (folder / "tiny.yaml").write_text(yaml.safe_dump({**TINY, **changes}))
    return folder / "tiny.yaml"


def logits_of(checkpoint, root):
    rgb = torch.from_numpy(read_rgb(root / "stripes/val/0.png"))
    with torch.no_grad():
        return checkpoint.network()(rgb[None].permute(0, 3, 1, 2).float())[0]


@pytest.fixture(scope="module")
def trained(root, tmp_path_factory):
    """The path of a checkpoint that knows the three colours."""
    folder = tmp_path_factory.mktemp("trained")
    assert "validation mIoU" in seg("train", written(folder), "--data-root", root, "-o", folder).stderr
    return folder / "checkpoint.safetensors"


def test_from_recipe_to_masks(root, trained, tmp_path):
    model = tmp_path / "tiny.onnx"
    seg("export", trained, "-o", model)
    seg("eval", root / "stripes", "-m", model, "--json", tmp_path / "scores.json")
    assert json.loads((tmp_path / "scores.json").read_text())["pixel_accuracy"] > 85
    assert Segmenter(model).model.info.terms == "Tests only."
    assert str(root).encode() not in model.read_bytes() + model.with_suffix(".safetensors").read_bytes()
    assert "already exists" in refusal("export", trained, "-o", model)
    assert "replace the checkpoint" in refusal("export", trained, "-o", trained.with_suffix(".onnx"), "--overwrite")


def test_a_run_leaves_curves_and_samples(trained):
    events = EventAccumulator(str(trained.with_name("tensorboard"))).Reload()
    losses = [point.value for point in events.Scalars("train/loss")]
    assert len(losses) == 60
    assert losses[-1] < losses[0] / 2
    assert events.Scalars("validation/mIoU")[-1].value > 75
    assert read_rgb(trained.with_name("samples.png")).shape == (640, 1440, 3)


def test_a_run_paused_after_every_step_ends_with_the_same_weights(root, tmp_path):
    schedule = {"stages": STAGES, "batch": 2, "average_last": 0.5, "optimizer": "adam"}
    staged = recipe(schedule=schedule, augmentation={"crop": [64, 64], **EVERY_CHANGE})
    straight = train(staged, root, tmp_path / "straight")
    history = []
    for step in range(1, 7):
        train(staged, root, tmp_path / "resumed", stop_after=step, workers=step % 2)
        history.append(load_checkpoint(tmp_path / "resumed/checkpoint.safetensors"))
    assert [checkpoint.step for checkpoint in history] == [1, 2, 3, 4, 5, 6]
    assert_same(history[-1], straight)

    def changes(name):
        return [not torch.equal(old.weights[name], new.weights[name]) for old, new in pairwise(history)]

    assert changes("head.conv.weight") == [True] * 5
    assert changes("head.norm.weight") == changes("head.norm.running_mean") == [True] + [False] * 4
    assert [int(checkpoint.optimizer["0.step"]) for checkpoint in history] == [1, 2, 1, 2, 3, 4]
    mean = torch.stack([checkpoint.weights["head.conv.weight"] for checkpoint in history[3:]]).mean(0)
    torch.testing.assert_close(straight.network().head.conv.weight.data, mean)
    with pytest.raises(SegError, match="different recipe"):
        train(recipe(), root, tmp_path / "resumed")


def test_a_killed_run_resumes_to_the_same_result(root, trained, tmp_path):
    schedule = {**TINY["schedule"], "checkpoint_every": 1}
    arguments = ["train", written(tmp_path, schedule=schedule), "--data-root", root, "-o", tmp_path]
    with subprocess.Popen([SEG, *arguments], stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("step 5/"))
        time.sleep(0.03)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert 5 <= load_checkpoint(tmp_path / "checkpoint.safetensors").step < 60
    seg(*arguments)
    assert_same(load_checkpoint(tmp_path / "checkpoint.safetensors"), load_checkpoint(trained))


def test_two_processes_learn_what_one_does_from_the_same_batches(root, trained, tmp_path):
    # With frozen BN and all but fixed weights, only rounding depends on how a batch is shared out.
    stages = [{"steps": 2, "freeze_norms": True}, {"steps": 2, "freeze_norms": True, "int8": True}]
    changes = {
        "start_from": str(trained),
        "loss": {"kind": "cross_entropy"},
        "schedule": {"stages": stages, "batch": 8, "accumulate": 2, "learning_rate": 1e-6},
    }
    train(recipe(**changes), root, tmp_path / "two", stop_after=1)
    launcher = [
        SEG.with_name("torchrun"),
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
        "--no-python",
    ]
    command = [SEG, "train", written(tmp_path, **changes), "--data-root", root, "-o", tmp_path / "two"]
    result = subprocess.run([*launcher, *command], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("Checkpoint:") == result.stderr.count("validation mIoU") == 1
    changes["schedule"]["accumulate"] = 1
    one, two = (
        train(recipe(**changes), root, tmp_path / "one"),
        load_checkpoint(tmp_path / "two/checkpoint.safetensors"),
    )
    gradients = [
        torch.cat([run.optimizer[name].flatten() for name in one.optimizer if name.endswith("exp_avg")])
        for run in (one, two)
    ]
    assert (gradients[0] - gradients[1]).norm() < 0.1 * gradients[0].norm()


def test_nll_plus_learns_a_class_that_no_label_names(root, tmp_path):
    reds = dict(REDS)
    greens = {"root": "greens", "split": "all", "names": ["cloud_or_road", "tree"]}
    greens["classes"] = {"cloud_or_road": ["cloud", "paved"]}
    changes = {"classes": ["paved", "tree"], "parts": {"paved": ["road", "kerb"]}, "void": ["cloud"]}
    reds["classes"] = {"background": ["tree", "cloud"]}
    checkpoint = train(recipe(train=[reds, greens], validation=None, **changes), root, tmp_path)
    assert checkpoint.classes.universal == ["road", "kerb", "tree", "cloud"]
    export(checkpoint, sorted((root / "reds/images").iterdir()), tmp_path / "tiny.onnx")
    segmenter = Segmenter(tmp_path / "tiny.onnx", precision="int8")
    assert segmenter.class_names == ["paved", "tree"]
    masks = np.stack([segmenter(read_rgb(root / f"stripes/val/{index}.png")).mask for index in range(8)])
    truth = np.stack([read_ids(root / f"stripes/valannot/{index}.png") for index in range(8)])
    for camvid_id, expected in [(3, 0), (5, 1), (0, 255)]:
        assert np.mean(masks[truth == camvid_id] == expected) > 0.85


def test_classes_and_terms_carry_over_by_name(root, trained, tmp_path):
    classes = {"classes": ["Trees", "rail", "sky", "road"], "terms": "Ours.", "validation": None}
    split = {"root": "stripes", "split": "train", "unmatched": "ignore"}
    schedule = {"stages": [{"steps": 1, "freeze_norms": True}], "learning_rate": 1e-9}
    tuned = train(recipe(start_from=str(trained), train=[split], schedule=schedule, **classes), root, tmp_path)
    before, after = logits_of(load_checkpoint(trained), root), logits_of(tuned, root)
    torch.testing.assert_close(after[[0, 2, 3]], before[[5, 0, 3]], rtol=0, atol=1e-3)
    assert not (after.argmax(0) == 1).any()
    assert tuned.run.lineage.terms == ["Ours.", "Tests only."]
    wider = {**TINY["network"], "decoder_width": 24}
    with pytest.raises(SegError, match="for another network"):
        train(recipe(start_from=str(trained), network=wider), root, tmp_path / "wider")


def test_new_parts_of_a_class_start_with_its_probability(root, trained, tmp_path):
    schedule = {"stages": [{"steps": 1, "freeze_norms": True}], "learning_rate": 1e-9}
    parted = recipe(start_from=str(trained), parts={"road": ["asphalt", "setts"]}, schedule=schedule)
    after = logits_of(train(parted, root, tmp_path), root)
    torch.testing.assert_close(after[3:5].logsumexp(0), logits_of(load_checkpoint(trained), root)[3], rtol=0, atol=1e-3)


def test_distillation_teaches_what_the_labels_leave_open(root, trained, tmp_path):
    changes = {"classes": ["sky", "road", "tree"], "train": REDS, "terms": "Not stated.", "validation": None}
    distillation = {"model": str(trained), "weight": 8, "within_labels": True}
    student = train(recipe(distillation=distillation, **changes), root, tmp_path)
    taught = logits_of(load_checkpoint(trained), root)[[0, 3, 5]].argmax(0)
    assert len(taught.unique()) == 3
    assert (logits_of(student, root).argmax(0) == taught).float().mean() > 0.9
    assert student.run.lineage.terms == ["Tests only."]


def test_a_floor_label_drawn_over_people_does_not_teach_them_away(root, tmp_path):
    def split(green):
        names = {"road": "drivable", "tree": green, "sky": "other"}
        return {"root": "stripes", "split": "train", "classes": names, "unmatched": "ignore"}

    def people_found(checkpoint):
        return (logits_of(checkpoint, root).argmax(0) == 1).float().mean()

    common = {"classes": ["drivable", "person", "other"], "validation": None}
    found, start = (
        people_found(train(recipe(train=split("person"), **common), root, tmp_path)),
        tmp_path / "checkpoint.safetensors",
    )
    for keep in (True, False):
        distillation = {"model": str(start), "weight": 8, "within_labels": True, "keep_people": keep}
        sloppy = recipe(train=split("drivable"), start_from=str(start), distillation=distillation, **common)
        assert (people_found(train(sloppy, root, tmp_path / str(keep))) > 0.8 * found) == keep


def test_int8_rounding_is_felt_and_then_undone():
    torch.manual_seed(0)
    network, picture = torch.nn.Sequential(torch.nn.Conv2d(3, 1, 1, bias=False)), torch.ones(1, 3, 1, 2)
    network[0].weight.data = torch.tensor([127, 0.4, 2]).view(1, 3, 1, 1)
    picture[0, 2, 0, 1] = 0.003  # Under half a step.
    with rounded_like_int8(network):
        rounded = network(picture)
    rounded.sum().backward()
    assert rounded.flatten().tolist() == pytest.approx([129, 127])
    assert network[0].weight.grad.flatten().tolist() == pytest.approx([2, 2, 1])
    assert network(picture).flatten().tolist() == pytest.approx([129.4, 127.406])


def test_changed_labels_do_not_join_a_run_midway(root, tmp_path):
    shutil.copytree(root / "stripes", tmp_path / "stripes")
    train(recipe(), tmp_path, tmp_path / "run", stop_after=1)
    Image.new("L", (96, 64), 1).save(tmp_path / "stripes/trainannot/0.png")
    with pytest.raises(SegError, match="have changed"):
        train(recipe(), tmp_path, tmp_path / "run")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"validation": {"root": "stripes", "split": "train"}}, "splits overlap"),
        ({"classes": ["sky", "road"]}, "'building' of stripes matches none"),
        ({"train": [{"root": "stripes", "split": "train", "classes": {"lorry": "car"}}]}, "no class 'lorry'"),
        ({"classes": ["sky", "sky"]}, "'sky' twice"),
        ({"parts": {"lorry": ["van"]}}, "`parts` of 'lorry'"),
        ({"loss": {"class_weights": {"raod": 2}}}, "no class 'raod'"),
        ({"network": {**TINY["network"], "name": "swiftnet-test_resnet-pyramid"}}, "over 64 pixels"),
        ({"classes": ["road", "sky"], "train": REDS, "validation": None}, "all be learned as 'sky'"),
        ({"start_from": "nothing"}, "no model 'nothing'"),
        ({"schedule": {"steps": 1, "batch": 6, "accumulate": 4}}, "multiple of 4"),
    ],
)
def test_a_faulty_recipe_is_refused_before_anything_is_written(root, tmp_path, changes, message):
    with pytest.raises(SegError, match=message):
        train(recipe(**changes), root, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_users_own_file_in_the_output_folder_stays(root, tmp_path):
    (tmp_path / "samples.png").write_text("mine")
    with pytest.raises(SegError, match="belongs to no run"):
        train(recipe(), root, tmp_path)


def test_a_run_that_never_began_does_not_block_its_corrected_recipe(root, tmp_path):
    with pytest.raises(SegError, match="teacher 'typo'"):
        train(recipe(teacher={"encoder": "typo", "folders": [{"images": "stripes/train"}]}), root, tmp_path)
    assert train(recipe(), root, tmp_path, stop_after=1).step == 1


def test_the_teacher_keeps_within_coarse_labels(root, tmp_path):
    labels = shutil.copytree(root / "stripes/trainannot", tmp_path / "coarse")
    (labels / "0.png").rename(labels / "0.PNG")
    folder = {"images": "stripes/train", "labels": labels, "allowed": {3: ["car"], 5: ["tree", "fence"]}}
    teacher = {"encoder": "vit_tiny_patch16_224", "pretrained": False, "examples": 8, "steps": 30, "folders": [folder]}
    train(recipe(teacher={**teacher, "min_confidence": 0}), root, tmp_path, stop_after=1)
    coarse = np.stack([read_ids(root / f"stripes/trainannot/{index}.png") for index in range(8)])
    taught = np.stack([read_ids(tmp_path / f"teacher/0/{index}.png") for index in range(8)])
    assert set(taught[coarse == 3]) == {8}
    assert set(taught[coarse == 5]) <= {5, 7}
    assert np.mean(taught[coarse == 0] == 0) > 0.8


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
