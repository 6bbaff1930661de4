"""The metrics against independent references, class matching, ensembles and `seg eval`."""

import base64
import io
import json
import os
import re
import subprocess
import sys
import tracemalloc

import cv2
import numpy as np
import pytest
import torch
from cityscapesscripts.evaluation import evalPixelLevelSemanticLabeling as cityscapes  # noqa: N813
from cityscapesscripts.helpers.labels import labels as cityscapes_labels
from commands import refusal, seg
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from tiny_models import colour_model, stripes
from torchmetrics.functional import classification as torchmetrics
from typer.testing import CliRunner

from seg_core import SegError, Segmenter
from seg_core.cli import app
from seg_core.datasets.taxonomy import Taxonomy
from seg_core.evaluation.boundaries import BoundaryOverlap
from seg_core.evaluation.classes import SharedClasses
from seg_core.evaluation.confusion import Confusion
from seg_core.evaluation.ensemble import Ensemble
from seg_core.evaluation.matching import match_classes, read_class_map


def blobs(rng, ids, size=(120, 90)):
    coarse = rng.choice(np.array(ids, np.uint8), rng.integers(1, 8, 2))
    return cv2.resize(coarse, size, interpolation=cv2.INTER_NEAREST)


def test_an_absent_class_is_left_out_of_the_mean():
    confusion = Confusion("abc")
    ids = np.array([[0, 1], [1, 0]], np.uint8)
    confusion.add(ids, ids)
    assert confusion.iou == {"a": 100, "b": 100, "c": None}
    assert confusion.miou == 100


@settings(derandomize=True)
@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 2, 255])] * 2), max_size=60), st.integers(0, 60))
def test_iou_equals_counting_pixels_however_they_are_split_into_frames(pixels, cut):
    pixels = [(0, 0), *pixels]
    confusion = Confusion("abc")
    for frame in np.split(np.array(pixels, np.uint8), [cut]):
        confusion.add(*frame.T)
    labelled = [pair for pair in pixels if pair[0] != 255]
    for class_id, name in enumerate("abc"):
        union = sum(class_id in pair for pair in labelled)
        assert confusion.iou[name] == (pytest.approx(100 * labelled.count((class_id,) * 2) / union) if union else None)
    assert confusion.pixel_accuracy == pytest.approx(100 * np.mean([a == b for a, b in labelled]))


@pytest.mark.parametrize("classes", [5, 255])
def test_agrees_with_torchmetrics(classes):
    rng = np.random.default_rng(0)
    truth = rng.choice([*range(classes), 255], (3, 60, 80)).astype(np.uint8)
    predicted = np.where(rng.random(truth.shape) < 0.6, truth % 255, rng.integers(0, classes, truth.shape, np.uint8))
    confusion = Confusion(list(map(str, range(classes))))
    for pair in zip(truth, predicted, strict=True):
        confusion.add(*pair)
    arguments = torch.tensor(predicted).long(), torch.tensor(truth).long(), classes
    for ours, reference in (
        (confusion.iou, torchmetrics.multiclass_jaccard_index),
        (confusion.precision, torchmetrics.multiclass_precision),
        (confusion.recall, torchmetrics.multiclass_recall),
    ):
        expected = 100 * reference(*arguments, average="none", ignore_index=255).numpy()
        assert list(ours.values()) == pytest.approx(expected, abs=1e-4)
    assert np.array_equal(confusion.counts[:, :-1], torchmetrics.multiclass_confusion_matrix(*arguments, None, 255))


def test_agrees_with_cityscapesscripts_on_misses_and_absent_classes(tmp_path, monkeypatch):
    for setting, value in {"evalInstLevelScore": False, "evalPixelAccuracy": False, "quiet": True}.items():
        monkeypatch.setattr(cityscapes.args, setting, value)
    monkeypatch.setattr(cityscapes.args, "exportFile", str(tmp_path / "result.json"))
    train_ids = np.array([label.trainId for label in cityscapes_labels if label.id >= 0], np.uint8)
    confusion = Confusion([label.name for label in cityscapes_labels if not label.ignoreInEval])
    rng, files = np.random.default_rng(0), {"predicted": [], "truth": []}
    for index in range(8):
        truth = blobs(rng, range(30))
        predicted = np.where(blobs(rng, [0, 1, 1]), np.roll(truth, 5, 1), blobs(rng, range(30)))
        confusion.add(train_ids[truth], train_ids[predicted])
        for (kind, paths), mask in zip(files.items(), (predicted, truth), strict=True):
            paths.append(str(tmp_path / f"{kind}{index}.png"))
            Image.fromarray(mask).save(paths[-1])
    expected = cityscapes.evaluateImgLists(*files.values(), cityscapes.args)
    assert confusion.counts[:, -1].any()
    assert confusion.iou["bicycle"] is None
    assert confusion.miou == pytest.approx(100 * expected["averageScoreClasses"])
    for name, iou in confusion.iou.items():
        assert (np.nan if iou is None else iou) == pytest.approx(100 * expected["classScores"][name], nan_ok=True)


@settings(derandomize=True, deadline=None)
@given(st.tuples(st.integers(1, 400), st.integers(1, 200)), st.integers(0, 2**32 - 1))
def test_boundary_iou_equals_eroding_each_class_on_its_own(size, seed):
    def band(inside):
        steps = max(1, round(0.02 * np.hypot(*size)))
        eroded = cv2.erode(np.pad(inside, 1).astype(np.uint8), np.ones((3, 3), np.uint8), iterations=steps)
        return inside & (eroded[1:-1, 1:-1] == 0)

    rng, overlap = np.random.default_rng(seed), BoundaryOverlap("abc")
    frames = [[blobs(rng, [0, 1, 2, 255], size) for _ in range(2)] for _ in range(2)]
    for truth, predicted in frames:
        overlap.add(truth, predicted)
    for class_id, name in enumerate("abc"):
        true = np.array([band(truth == class_id) for truth, _ in frames])
        found = np.array([band((predicted == class_id) & (truth != 255)) for truth, predicted in frames])
        union = np.sum(true | found)
        assert overlap.iou[name] == (pytest.approx(100 * np.sum(true & found) / union) if union else None)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("drivable pallet sky other", {"Floor": "drivable", "pallets": "pallet", "cat": "", "background": "sky other"}),
        ("background drivable sky", {"background": "background", "floor": "drivable"}),
        ("floor ground", {"ground": "ground", "floor": "floor"}),
    ],
)
def test_classes_match_by_name(model, expected):
    assert match_classes(model.split(), list(expected)) == {name: found.split() for name, found in expected.items()}


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from("abcde"), st.lists(st.sampled_from("vwxyz"), min_size=1), min_size=1))
def test_any_map_gives_each_class_one_place_and_honours_every_pair(mapped):
    classes = SharedClasses("vwxyz", Taxonomy(tuple("abcde"), ((0, 0, 0),) * 5), mapped)
    assert sorted(name for entry in classes.entries for name in entry.data_classes) == list("abcde")
    ids = np.arange(5, dtype=np.uint8)[None]
    (truth,), (predicted,) = classes.translate(ids, ids)
    for name, found in mapped.items():
        assert {predicted["vwxyz".index(other)] for other in found} == {truth["abcde".index(name)]}
    for entry in classes.entries:
        for name in entry.data_classes if len(entry.data_classes) > 1 else ():
            assert any(set(mapped[name]) & set(mapped[other]) for other in entry.data_classes if other != name)


def test_a_map_takes_names_as_people_type_them(tmp_path):
    (tmp_path / "map.yaml").write_text("Floors: [Rail, road]\n3: car\npallet: []\n")
    mapped = read_class_map(tmp_path / "map.yaml", ["road", "car", "rail"], ["3", "floor", "pallet"])
    assert mapped == {"floor": ["road", "rail"], "3": ["car"], "pallet": []}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("road: floor", "the data has no class 'road'. It has: floor"),
        ("floor: raod", "the model has no class 'raod'. It has: road"),
        ("floor:", "'floor' is empty or nested"),
        ("floor: [[road]]", "'floor' is empty or nested"),
        ("floor: road\nFloor: road", "twice"),
    ],
)
def test_a_faulty_map_is_refused(tmp_path, text, message):
    (tmp_path / "map.yaml").write_text(text)
    with pytest.raises(SegError, match=message):
        read_class_map(tmp_path / "map.yaml", ["road"], ["floor"])


def test_an_ensemble_averages_the_softmax_at_the_labels_size(tmp_path):
    rng = np.random.default_rng(0)
    first = Segmenter(colour_model(tmp_path / "a.onnx", "abc", weights=rng.normal(12 * np.eye(3), 3)))
    second = Segmenter(colour_model(tmp_path / "b.onnx", "cab", True, [*rng.normal(12 * np.eye(3), 3), [7, 7, 3]]))
    rgb, total = rng.integers(0, 256, (90, 90, 3), np.uint8), torch.zeros(4, 90, 90)
    for member, channels in ((first, [0, 1, 2]), (second, [2, 0, 1, 3])):
        for scale in (0.5, 2):
            logits = torch.tensor(member.logits(rgb, scale))
            assert logits.shape[1:] == (64 * scale,) * 2
            total[channels] += torch.nn.functional.interpolate(logits[None], (90, 90), mode="bilinear")[0].softmax(0)
    expected = np.array([0, 1, 2, 255])[total.argmax(0)]
    assert len(np.unique(expected)) == 4
    assert np.mean(Ensemble([first, second], [0.5, 2])(rgb) == expected) > 0.999


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def write_data(folder, frames):
    """Each frame is the colours of its stripes, and their labels."""
    for name, (colours, ids) in frames.items():
        for kind, content in (("images", stripes(colours)[0]), ("masks", np.tile(np.repeat(ids, 16), (64, 1)))):
            (folder / kind).mkdir(parents=True, exist_ok=True)
            Image.fromarray(content.astype(np.uint8)).save(folder / kind / f"{name}.png")


def run(command):
    return CliRunner().invoke(app, ["eval", *command.split()], catch_exceptions=False).stdout


def score(here, command):
    text = run(f"{command} --json scores.json --overwrite")
    return json.loads((here / "scores.json").read_text()), text


def test_eval_does_not_pass_training_data_off_as_a_score(here, picture, street):
    for split in ("val", "test"):
        for folder, content in ((split, picture), (f"{split}annot", street(picture).mask)):
            (here / "camvid" / folder).mkdir(parents=True)
            Image.fromarray(content).save(here / "camvid" / folder / "a.png")
    seg("eval", "camvid", "--json", "scores.json")
    scores = json.loads((here / "scores.json").read_text())
    assert (scores["miou"], scores["split"], scores["trained_on_split"]) == (100, "test", False)
    assert (scores["model"], scores["size"], scores["precision"], scores["frames"]) == ("street", "auto", "int8", 1)
    assert "trained on this split" in run("camvid --split val")


def test_void_and_classes_that_the_data_lacks_are_misses(here):
    colour_model(here / "m.onnx", ["road", "rail"], void=True, trained_on=["data/train"])
    write_data(here / "data", {"a": ([0, 0, 1, 2], [0, 0, 0, 0])})
    scores, text = score(here, "data -m m.onnx --names road,car")
    assert (scores["miou"], scores["split"], scores["trained_on_split"]) == (50, "all", True)
    assert scores["confusion"] == [[2048, 0, 2048], [0, 0, 0]]
    assert "no such class: rail, void." in text
    (here / "map.yaml").write_text("road: [road, rail]\ncar: road")
    scores, text = score(here, "data -m m.onnx --names road,car --map map.yaml")
    assert scores["iou"] == {"road+car": 75}
    assert "map: road, rail" in text


def test_a_partly_labelled_set(here):
    colour_model(here / "m.onnx", ["drivable", "sky", "tree"])
    frames = {"good": ([0, 1, 2, 1], [1, 0, 0, 2]), "fair": ([0, 0, 0, 0], [1, 1, 1, 2])}
    write_data(here / "data", {**frames, "poor": ([0, 0, 0, 1], [1, 1, 0, 1])})
    scores, text = score(here, "data -m m.onnx --names background,floor,pallet")
    assert scores["iou"] == {"background": 40, "floor": pytest.approx(600 / 9), "pallet": None}
    assert scores["miou"] == scores["iou"]["floor"]
    assert scores["miou_with_background"] == pytest.approx((40 + 600 / 9) / 2)
    assert (scores["class_precision"]["floor"], scores["class_recall"]["floor"]) == (75, pytest.approx(600 / 7))
    assert scores["pixel_accuracy"] == 80
    assert [tuple(frame.values()) for frame in scores["worst_frames"]] == [
        ("data/images/poor.png", 50),
        ("data/images/fair.png", 25),
    ]
    for statement in ("name: drivable", "the rest: sky, tree", "matches: pallet.", "mIoU leaves out background"):
        assert statement in text
    scores, _ = score(here, "data -m m.onnx --names background,floor,pallet --unlabelled unknown")
    assert scores["iou"] == {"floor": 75, "pallet": None}


def test_repeated_models_vote(here):
    colour_model(here / "wrong.onnx", ["b", "a"])
    colour_model(here / "right.onnx", ["a", "b"])
    write_data(here / "data", {"a": ([0, 0, 1, 1], [0, 0, 1, 1])})
    scores, _ = score(here, "data --names a,b -m wrong.onnx -m right.onnx -m right.onnx --scales 1,2")
    assert (scores["miou"], scores["model"], scores["scales"]) == (100, "wrong+right+right", [1, 2])


def test_the_report_stands_alone_and_keeps_names_as_text(here):
    colour_model(here / "<s>.onnx", ["<u>", "b"], void=True)
    write_data(here / "data", {"<q>": ([0, 1, 1, 2], [0, 0, 1, 1])})
    run("data -m <s>.onnx --names <u>,b --report out/r.html")
    page = (here / "out/r.html").read_text()
    for tag in "suq":
        assert f"<{tag}>" not in page
        assert f"&lt;{tag}&gt;" in page
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    _, truth, predicted, errors = (
        np.array(Image.open(io.BytesIO(base64.b64decode(source.split(";base64,")[1]))))[32, 8::16] for source in sources
    )
    assert (truth.tolist(), predicted.tolist()) == ([0, 0, 1, 1], [0, 1, 1, 255])
    assert (errors[:, 0] > 200).tolist() == [False, True, False, True]


@pytest.fixture
def simple(here):
    colour_model(here / "m.onnx", ["a", "b"])
    write_data(here / "data", {"a": ([0, 0, 1, 1], [0, 0, 0, 1])})
    return "data -m m.onnx --names a,b"


def test_a_report_that_nobody_named_replaces_nothing(here, simple):
    (here / "seg-eval-report.html").write_text("mine")
    assert "seg-eval-report-2.html" in run(simple)
    run(f"{simple} --json out/scores.json")
    run(f"{simple} --no-report")
    assert (here / "seg-eval-report.html").read_text() == "mine"
    reports = {str(path.relative_to(here)) for path in here.rglob("*.html")}
    assert reports == {"seg-eval-report.html", "seg-eval-report-2.html", "out/scores-report.html"}


def test_a_read_only_folder_still_gets_the_figures(here, simple, monkeypatch):
    monkeypatch.setattr("os.access", lambda _, mode: mode != os.W_OK)
    assert "mIoU" in run(simple)
    assert not list(here.glob("*.html"))


def test_memory_does_not_grow_with_the_number_of_frames(here, simple):
    def peak(frames):
        write_data(here / "data", {index: ([0, 0, 1, 1], [0, 0, 0, 1]) for index in range(frames)})
        tracemalloc.start()
        run(simple)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    run(simple)
    few, many = peak(15), peak(150)
    assert many - few < 135 * 64 * 64


def test_eval_needs_no_torch(simple):
    script = "import sys; sys.modules['torch'] = None; from seg_core.cli import main; main()"
    assert "mIoU" in subprocess.check_output([sys.executable, "-c", script, "eval", *simple.split()], text=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--split val", "no split 'val'"),
        ("--names x,y", "none of the data's classes.*--map"),
        ("--names x,y,a", "labels no pixel as a"),
        ("-m street", "differ in the classes"),
        ("--scales 1,0", "not a list of scales"),
        ("--scales nan", "not a list of scales"),
        ("--unlabelled void", "background or unknown"),
        ("--map absent.yaml", "not a file"),
        ("--report m.onnx", "--overwrite"),
        ("--report data --overwrite", "is a folder"),
        ("--report m.onnx/r.html", "is a file"),
        ("--report new/out.json", "its own file"),
        ("--report r.html --no-report", "contradict"),
    ],
)
def test_a_mistake_leaves_nothing(here, simple, arguments, cause):
    with pytest.raises(SegError, match=cause):
        run(f"{simple} --json new/out.json {arguments}")
    assert sorted(path.name for path in here.iterdir()) == ["data", "m.onnx"]


def test_a_damaged_picture_is_named_and_leaves_nothing(here, simple):
    (here / "data/images/a.png").write_bytes(b"rubbish")
    assert "a.png" in refusal("eval", *simple.split(), "--json", "out.json")
    assert sorted(path.name for path in here.iterdir()) == ["data", "m.onnx"]
