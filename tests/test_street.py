"""What the shipped model's card claims. Run with -s to see the figures."""

import numpy as np
import pytest
from cameras import RAW_SENSOR, raw_image, twelve_bit_raw
from scoring import evaluate

from seg_core import Segmenter
from seg_core.datasets.layouts import open_dataset
from seg_core.datasets.taxonomy import CAMVID
from seg_core.evaluation.confusion import Confusion
from seg_core.frames.sensor import Sensor
from seg_core.runners import CPU_BACKENDS
from seg_core.scenes.drive import DemoDrive
from seg_core.zoo import find_model


def miou(segmenter, samples, camera=lambda rgb: rgb):
    return evaluate(lambda rgb: segmenter(camera(rgb)).mask, samples, CAMVID.names).miou


@pytest.fixture(scope="module")
def float_miou(data):
    return miou(Segmenter("street", precision="float32"), open_dataset(data / "camvid").split("test"))


@pytest.mark.parametrize("backend", CPU_BACKENDS)
def test_camvid_test_in_int8(data, float_miou, backend):
    score = miou(Segmenter("street", backend=backend, precision="int8"), open_dataset(data / "camvid").split("test"))
    print(f"{backend}: INT8 {score:.1f}, float32 {float_miou:.1f}")
    assert score >= 65
    assert score >= float_miou - 1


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
