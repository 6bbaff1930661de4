"""The contract that every runner keeps. Without a GPU, TensorRT is a fake that computes with ONNX Runtime."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cache, partial

import cv2
import numpy as np
import onnx
import onnxruntime as ort
import pytest
from fake_tensorrt import fake_gpu
from tiny_models import SHIPPED, colour_model, stripes

from seg_core import Segmenter
from seg_core.runners import probe
from seg_core.runners.choice import open_model

SIZE = 160, 128
FAKE = "fake tensorrt"
ON_GPU = [pytest.param(f"{backend} cuda", marks=pytest.mark.gpu) for backend in ("tensorrt", "onnxruntime")]
GRAPH_RUNNERS = ["openvino cpu", "onnxruntime cpu", FAKE, *ON_GPU]
RUNNERS = [*GRAPH_RUNNERS, "pytorch cpu", pytest.param("pytorch cuda", marks=pytest.mark.gpu)]
any_graph_runner = pytest.mark.parametrize("place", GRAPH_RUNNERS, indirect=True)


@pytest.fixture(params=RUNNERS)
def place(request, tmp_path_factory, monkeypatch):
    """Yields a backend and a device."""
    engines = tmp_path_factory.getbasetemp() / request.param
    monkeypatch.setenv("SEG_ENGINE_CACHE", str(engines))
    backend, device = ("tensorrt", "cuda") if request.param == FAKE else request.param.split()
    if request.param == "onnxruntime cuda" and "CUDAExecutionProvider" not in ort.get_available_providers():
        pytest.skip("onnxruntime-gpu is not installed")
    with fake_gpu(engines) if request.param == FAKE else nullcontext():
        yield {"backend": backend, "device": device}


@pytest.fixture
def make(place):
    return partial(Segmenter, size=SIZE, threads=1, precision="float32", **place)


@cache
def reference(model):
    return Segmenter(model, SIZE, "onnxruntime", 1, "float32")


@pytest.mark.parametrize("model", SHIPPED)
def test_float32_results_agree_with_the_reference(make, model, picture):
    segmenter = make(model)
    found, expected = segmenter(picture), reference(model)(picture)
    assert len(np.unique(expected.mask)) > 1
    assert segmenter.class_names == reference(model).class_names
    assert np.mean(found.mask == expected.mask) >= 0.999
    assert cv2.absdiff(found.confidence, expected.confidence).mean() < 1
    assert (found.finite, found.unsure_share) == (True, pytest.approx(expected.unsure_share, abs=0.01))
    np.testing.assert_allclose(segmenter.logits(picture), reference(model).logits(picture), atol=0.02)


def test_each_narrower_precision_on_offer_is_close(make, place, picture):
    offered = next(names for device, names in probe(place["backend"]).offers.items() if place["device"] in device)
    assert make(precision="auto").precision == offered[0]
    expected = reference("street")(picture).mask
    for precision in set(offered) - {"float32"}:
        segmenter = make(precision=precision)
        assert segmenter.precision == precision
        agreeing = np.mean(segmenter(picture).mask == expected)
        assert 0.93 < agreeing < 1 if precision == "int8" else agreeing > 0.99


def test_results_have_the_frames_size(make, picture):
    segmenter = make()
    for size in [(1, 1), (333, 77), (90, 700), SIZE]:
        rgb = cv2.resize(picture, size)
        result = segmenter(rgb)
        for plane in (result.mask, result.confidence):
            assert (plane.shape, plane.dtype) == (size[::-1], np.uint8)
        assert np.mean(result.mask == reference("street")(rgb).mask) > 0.995


def test_results_outlive_the_next_frame_and_the_segmenter(make, picture):
    segmenter = make()
    first = segmenter(picture)
    expected = first.mask.copy(), first.confidence.copy(), segmenter.logits(picture).copy()
    kept, logits = segmenter(picture), segmenter.logits(picture)
    segmenter(picture[::-1])
    segmenter.logits(picture[::-1])
    del segmenter
    assert all(map(np.array_equal, (kept.mask, kept.confidence, logits), expected))


def test_views_and_read_only_arrays_give_the_same_mask(make, picture):
    segmenter, rgb = make(), cv2.resize(picture, SIZE)
    expected = segmenter(rgb).mask
    for view in (rgb[..., ::-1].copy()[..., ::-1], np.asfortranarray(rgb), np.broadcast_to(rgb, rgb.shape)):
        assert np.array_equal(segmenter(view).mask, expected)


def test_threads_can_share_a_segmenter(make, picture):
    segmenter, frames = make(), [np.roll(picture, 40 * shift, 1) for shift in range(6)]
    with ThreadPoolExecutor(3) as pool:
        masks = list(pool.map(lambda rgb: segmenter(rgb).mask, frames))
    assert all(np.array_equal(mask, segmenter(rgb).mask) for mask, rgb in zip(masks, frames, strict=True))


@any_graph_runner
def test_void_is_unknown(make, tmp_path):
    rgb, channels = stripes([0, 2, 1, 2])
    result = make(colour_model(tmp_path / "m.onnx", ["red", "green"], void=True), size=None)(rgb)
    assert np.array_equal(result.mask, np.where(channels == 2, 255, channels))
    assert (result.finite, result.unsure_share) == (True, 0)


@any_graph_runner
def test_logits_that_are_not_finite_give_unknown(make, tmp_path):
    overflowing_on_red = [[0, 0, 8], [0, 8, 0], [-1e39, 0, 0]]
    segmenter = make(colour_model(tmp_path / "m.onnx", ["blue", "green", "no"], weights=overflowing_on_red), size=None)
    result = segmenter(stripes([1, 2, 0, 1])[0])
    assert not result.finite
    # The cell to the left of the red stripe has two corners in it.
    assert (result.mask == np.repeat([1, 0, 255, 1], [16, 15, 17, 16])).all()
    assert (result.confidence[:, 32:48].max(), result.unsure_share) == (0, 0.25)
    assert segmenter(stripes([1, 2])[0]).finite


@any_graph_runner
def test_a_classifiers_logits_are_one_number_a_class(place, tmp_path):
    path = colour_model(tmp_path / "m.onnx", ["red", "green", "blue"], task="classification")
    model = onnx.load(path)
    model.graph.node[-1].output[0] = "planes of logits"
    model.graph.node.append(
        onnx.helper.make_node("ReduceMean", ["planes of logits"], ["logits"], axes=[2, 3], keepdims=0)
    )
    del model.graph.output[0].type.tensor_type.shape.dim[2:]
    onnx.save(model, path)
    file, target = open_model(path, threads=1, precision="float32", **place)
    np.testing.assert_allclose(target.prepare(file, (64, 64)).logits(stripes([0, 2, 1, 2])[0]), [2, 2, 4], rtol=1e-4)
