"""The Segmenter's contract, on both runners, and the model files that it refuses."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seg_core import SegError, Segmenter
from seg_core.graphs.fit import drop_pairs
from seg_core.inference.sizes import fit_size, parse_size
from seg_core.runners import CPU_BACKENDS
from seg_core.runners.host import IS_X86
from seg_core.zoo import find_model


@pytest.fixture(scope="module", params=CPU_BACKENDS)
def segmenter(request):
    return Segmenter("street", backend=request.param)


@pytest.mark.parametrize("size", [(1, 1), (333, 77), (90, 700), (1920, 1080)])
def test_results_have_the_frames_size(segmenter, picture, size):
    result = segmenter(cv2.resize(picture, size))
    for plane in (result.mask, result.confidence):
        assert (plane.shape, plane.dtype) == (size[::-1], np.uint8)
    assert result.mask.max() < len(segmenter.class_names)


def test_a_result_outlives_the_next_frame(segmenter, picture):
    reference = segmenter(picture)
    mask, confidence = reference.mask.copy(), reference.confidence.copy()
    kept = segmenter(picture)
    segmenter(picture[::-1])
    assert np.array_equal(kept.mask, mask)
    assert np.array_equal(kept.confidence, confidence)


def test_views_and_read_only_arrays_give_the_same_mask(segmenter, picture):
    rgb = cv2.resize(picture, (640, 480))
    expected = segmenter(rgb).mask
    for view in (rgb[..., ::-1].copy()[..., ::-1], np.asfortranarray(rgb), np.broadcast_to(rgb, rgb.shape)):
        assert np.array_equal(segmenter(view).mask, expected)


def test_threads_can_share_a_segmenter(segmenter, picture):
    frames = [np.roll(picture, 40 * shift, 1) for shift in range(6)]
    with ThreadPoolExecutor(3) as pool:
        masks = list(pool.map(lambda rgb: segmenter(rgb).mask, frames))
    assert all(np.array_equal(mask, segmenter(rgb).mask) for mask, rgb in zip(masks, frames, strict=True))


def test_runners_and_precisions_agree(picture):
    masks = {
        (b, p): Segmenter("street", backend=b, precision=p)(picture).mask
        for b in CPU_BACKENDS
        for p in ("int8", "float32")
    }
    reference = masks["onnxruntime", "float32"]
    assert np.mean(masks["openvino", "float32"] == reference) > 0.999
    for backend in CPU_BACKENDS:
        assert 0.95 < np.mean(masks[backend, "int8"] == reference) < 1


def test_openvino_really_convolves_in_eight_bits():
    runner = Segmenter("street", backend="openvino").runner_for((640, 480))
    layers = [op.get_rt_info() for op in runner._request.get_compiled_model().get_runtime_model().get_ops()]
    kinds = [layer["runtimePrecision"].astype(str) for layer in layers if "Conv" in layer["layerType"].astype(str)]
    assert len(kinds) > 50
    assert set(kinds) <= {"u8", "i8"}


@pytest.mark.skipif(not IS_X86, reason="only x86 saturates")
def test_seven_bit_weights_keep_int8_right_without_vnni(tmp_path, picture):
    np.save(tmp_path / "rgb.npy", cv2.resize(picture, (640, 480)))
    script = """
import sys, numpy as np
from seg_core import Segmenter
from seg_core.runners import base
def logits(precision, saturates):
    base.int8_sums_saturate = lambda: saturates
    return Segmenter(backend="openvino", precision=precision).runner_for((640, 480)).logits(np.load(sys.argv[1]))
print(*(np.abs(logits("int8", saturates) - logits("float32", False)).mean() for saturates in (True, False)))
"""
    capped = {**os.environ, "ONEDNN_MAX_CPU_ISA": "AVX2"}
    errors = subprocess.check_output([sys.executable, "-c", script, tmp_path / "rgb.npy"], env=capped)
    seven_bit, eight_bit = map(float, errors.split())
    assert seven_bit < 0.8 * eight_bit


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
        ({"precision": "fp4"}, "int8, float32"),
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
