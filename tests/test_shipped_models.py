"""What the shipped models' cards claim. Run with -s to see the figures."""

from functools import cache

import numpy as np
import pytest
from cameras import RAW_SENSOR, raw_image, twelve_bit_raw
from scoring import evaluate

from seg_core import Segmenter
from seg_core.datasets.layouts import open_dataset
from seg_core.datasets.taxonomy import CAMVID
from seg_core.evaluation.confusion import Confusion
from seg_core.evaluation.matching import match_classes
from seg_core.frames.sensor import Sensor
from seg_core.graphs.model_file import load_model
from seg_core.runners import CPU_BACKENDS
from seg_core.scenes.drive import DemoDrive
from seg_core.scenes.tracks import Surface, paint_tracks
from seg_core.zoo import find_model


def miou(segmenter, samples, camera=lambda rgb: rgb):
    return evaluate(lambda rgb: segmenter(camera(rgb)).mask, samples, CAMVID.names).miou


@cache
def iou_of(data, model, folder, split, backend, precision):
    """Of the classes that the data shares with the model, under the model's names."""
    segmenter = Segmenter(model, backend=backend, precision=precision)
    dataset, names = open_dataset(data / folder), segmenter.class_names
    matches = match_classes(names, dataset.classes.names)
    shared = {name: found[0] for name, found in matches.items() if found and name != "background"}
    to_model = np.full(256, 255, np.uint8)
    to_model[: len(matches)] = [names.index(shared[name]) if name in shared else len(names) for name in matches]
    confusion = Confusion([*names, "none of them"])
    for sample in dataset.split(split):
        rgb, ids = sample.read()
        confusion.add(to_model[ids], segmenter(rgb).mask)
    return {name: confusion.iou[name] for name in shared.values()}


def mean(iou):
    return np.mean(list(iou.values()))


@pytest.mark.parametrize("backend", CPU_BACKENDS)
@pytest.mark.parametrize(
    "case", [("street", "camvid", "test"), ("tram", "camvid", "test"), ("warehouse", "warehouse/ground-pallet", "val")]
)
def test_int8_costs_under_a_point_and_no_class_over_two(data, case, backend):
    exact, rounded = iou_of(data, *case, "openvino", "float32"), iou_of(data, *case, backend, "int8")
    print(case, backend, mean(rounded), mean(exact), {name: round(rounded[name] - exact[name], 1) for name in exact})
    assert mean(rounded) >= mean(exact) - 1
    assert all(rounded[name] >= exact[name] - 2 for name in exact)


@pytest.mark.parametrize(("model", "least"), [("street", 68), ("tram", 67)])
def test_camvid_test(data, model, least):
    assert mean(iou_of(data, model, "camvid", "test", "openvino", "int8")) >= least


@pytest.mark.parametrize(
    ("folder", "name", "least"),
    [("floor", "drivable", 96), ("ground-pallet", "drivable", 88), ("ground-pallet", "pallet", 42)],
)
def test_warehouse_validation_photos(data, folder, name, least):
    assert iou_of(data, "warehouse", f"warehouse/{folder}", "val", "openvino", "int8")[name] >= least


def test_warehouse_owes_nothing_to_camvid():
    info = load_model("warehouse").info
    assert "camvid" not in info.model_dump_json().lower()
    assert {"drivable", "pallet", "person", "vehicle", "other"} <= set(info.class_names)


def test_tram_finds_rendered_tracks_on_streets_that_it_never_saw(data):
    tram, rng, confusion = Segmenter("tram"), np.random.default_rng(0), Confusion(["other", "rail"])
    for sample in open_dataset(data / "camvid").split("test")[::6]:
        rgb, ids = sample.read()
        rgb, surface = paint_tracks(rgb, np.isin(ids, [3, 4]), ids == 3, [], rng)
        truth = np.where(surface == Surface.UNSURE, 255, surface == Surface.TRACK).astype(np.uint8)
        confusion.add(truth, (tram(rgb).mask == 11).view(np.uint8))
    print(confusion.iou)
    assert confusion.iou["rail"] > 80


def test_twelve_bit_raw_scores_like_the_pictures_it_came_from(data, street):
    samples = open_dataset(data / "camvid").split("test")[::4]

    def through(sensor):
        return miou(street, samples, lambda rgb: raw_image(twelve_bit_raw(rgb), "bayer_rggb16").to_rgb(sensor))

    original, developed, undeveloped = miou(street, samples), through(Sensor(**RAW_SENSOR)), through(Sensor())
    print(f"original {original:.1f}, raw with sensor settings {developed:.1f}, without {undeveloped:.1f}")
    assert developed > original - 3
    assert undeveloped < original - 15


def test_finds_the_road_with_a_second_camera(data, street):
    confusion = Confusion(["other", "road"])
    lums = open_dataset(data / "roads/lums", names=["background", "road_user", "road", "sidewalk", "bump"])
    for sample in lums.split("val"):
        rgb, ids = sample.read()
        road = np.isin(ids, [lums.classes.id_of("road"), lums.classes.id_of("bump")])
        confusion.add(road.view(np.uint8), (street(rgb).mask == CAMVID.id_of("road")).view(np.uint8))
    print(f"road IoU {confusion.iou['road']:.1f}")
    assert confusion.iou["road"] > 88


def test_the_demo_shows_masks_that_are_right(street):
    drive, confusion = DemoDrive(), Confusion(CAMVID.names)
    for index in range(0, len(drive), 20):
        view = drive.view(index)
        confusion.add(view.mask, street(view.rgb).mask)
    print(confusion.pixel_accuracy, confusion.iou)
    assert confusion.pixel_accuracy > 85
    assert confusion.iou["road"] > 90


def test_the_shipped_files_stay_small():
    assert sum(path.stat().st_size for path in find_model("street").parent.glob("*.*")) < 45e6
