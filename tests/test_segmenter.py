"""The Segmenter's sizes and arguments, and the model files that it refuses."""

import json
import subprocess
import sys

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seg_core import SegError, Segmenter
from seg_core.graphs.fit import drop_pairs
from seg_core.inference.sizes import fit_size, parse_size
from seg_core.zoo import find_model


def test_inference_needs_no_torch_and_switches_telemetry_off():
    script = """
import os, sys, numpy as np
from seg_core import Segmenter
Segmenter()(np.zeros((64, 64, 3), np.uint8))
print("torch" in sys.modules, os.environ["OPENVINO_TELEMETRY_OPTOUT"], os.environ["ORT_DISABLE_TELEMETRY"])
"""
    assert subprocess.check_output([sys.executable, "-c", script], env={}, text=True).split() == ["False", "1", "1"]


def test_it_runs_where_compiled_code_cannot_be_stored():
    script = "import numpy as np, seg_core; print(seg_core.Segmenter()(np.zeros((8, 9, 3), np.uint8)).mask.shape)"
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}
    assert subprocess.check_output([sys.executable, "-c", script], env=nowhere, text=True).strip() == "(8, 9)"


@settings(derandomize=True)
@given(st.integers(1, 16384), st.integers(1, 16384))
def test_the_network_size_keeps_shape_and_pixel_count(width, height):
    fitted = fit_size((width, height), (640, 480))
    assert fitted[0] % 32 == fitted[1] % 32 == 0
    assert 0.5 < fitted[0] * fitted[1] / (640 * 480) < 1.5
    if 1 / 4 <= width / height <= 4:
        assert fitted[0] / fitted[1] == pytest.approx(width / height, rel=0.08)


def test_size_sets_the_network_not_the_mask(picture):
    segmenter = Segmenter("street", size=(250, 130))
    assert segmenter(picture).mask.shape == picture.shape[:2]
    assert segmenter.runner_for((480, 360)).size == (250, 130)
    assert parse_size(" 640 X 480") == (640, 480)


@pytest.mark.parametrize(
    "frame", [np.zeros((8, 8), np.uint8), np.zeros((8, 8, 3)), np.zeros((0, 8, 3), np.uint8), None]
)
def test_what_is_not_a_frame_is_refused(street, frame):
    with pytest.raises(SegError, match="frame"):
        street(frame)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "stret"}, "one of: street"),
        ({"backend": "cuda"}, "openvino, onnxruntime"),
        ({"precision": "fp4"}, "int8, float16, float32"),
        ({"threads": 0}, "1 or more"),
        ({"size": (8, 8)}, "at least 32"),
        ({"size": (9000, 9000)}, "over the limit"),
    ],
)
def test_bad_arguments_name_the_choices(arguments, message):
    with pytest.raises(SegError, match=message):
        Segmenter(**arguments)


def edit_metadata(model, **changes):
    model.metadata_props[0].value = json.dumps({**json.loads(model.metadata_props[0].value), **changes})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda model: model.ClearField("metadata_props"), "classes and input scaling are unknown"),
        (lambda model: edit_metadata(model, format_version=3, novelty=1), "format 3.*Upgrade"),
        (lambda model: edit_metadata(model, classes=[{"id": 0, "name": "a", "colour": [0, 0, 0]}]), "as its metadata"),
        (lambda model: setattr(model.graph.initializer[0], "data_location", 1), "external files"),
        (lambda model: setattr(model.graph.node[-1], "op_type", "Nonsense"), "cannot run"),
        (drop_pairs, "no INT8 ranges"),
    ],
)
def test_a_faulty_model_is_refused(tmp_path, picture, damage, message):
    model = onnx.load(find_model("street"))
    damage(model)
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(SegError, match=message):
        Segmenter(tmp_path / "model.onnx", precision="int8")(picture)


@pytest.mark.parametrize("length", [0, 10, 1_000_000, -10])
def test_a_truncated_model_is_refused(tmp_path, length):
    (tmp_path / "model.onnx").write_bytes(find_model("street").read_bytes()[:length])
    with pytest.raises(SegError, match="damaged"):
        Segmenter(tmp_path / "model.onnx")
