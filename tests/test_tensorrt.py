"""TensorRT's execute path and its cache, on strict fakes of each version and of each library for GPU memory."""

import os
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import onnx
import pytest
from fake_tensorrt import VERSIONS, fake_gpu
from tiny_models import colour_model, stripes
from typer.testing import CliRunner

from seg_core import SegError, Segmenter
from seg_core.cli import app
from seg_core.pipeline.monitor import Link, Monitor
from seg_core.pipeline.offline import segment_recording
from seg_core.pipeline.settings import SegmenterSettings
from seg_core.recordings.sources import Frame, Recording
from seg_core.runners import host, probe
from seg_core.training.export import collapse_graph

RGB, CHANNELS = stripes([0, 2, 1, 2])
either_library = pytest.mark.parametrize("memory", ["cuda-bindings", "pycuda"])


@pytest.fixture
def model(tmp_path):
    return colour_model(tmp_path / "colours.onnx", ["red", "green", "blue"])


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "engines"


@pytest.fixture
def trt(cache):
    with fake_gpu(cache) as module:
        yield module


def segment(model, **arguments):
    return Segmenter(model, backend="tensorrt", **arguments)(RGB).mask


def network_builds(trt):
    return [output for output, _ in trt.builds].count("logits")


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("precision", ["float16", "int8"])
def test_each_version_builds_the_precision_asked_for(cache, picture, version, precision):
    expected = Segmenter("street", (96, 64), "onnxruntime", 1, "float32")(picture).mask
    with fake_gpu(cache, version):
        assert np.mean(Segmenter("street", (96, 64), "tensorrt", 1, precision)(picture).mask == expected) > 0.9


def test_a_precision_that_was_not_built_is_an_error(trt, model):
    trt.honours_flags = False
    with pytest.raises(SegError, match="no layer in float16"):
        segment(model)


def test_the_precision_is_read_back_under_the_newer_key(trt, model):
    trt.type_key = "Datatype"
    assert np.array_equal(segment(model), CHANNELS)


def test_an_overflow_in_float16_names_float32(trt, model, tmp_path):
    segmenter = Segmenter(model)
    segmenter(RGB)
    trt.distort = lambda name, values: values + np.inf if name == "logits" else values
    with pytest.raises(SegError, match="--precision float32"):
        segment_recording(Recording(lambda: iter([Frame("a", RGB.copy)]), 1), segmenter, tmp_path / "out", False, False)


def test_collapsed_classes_survive_a_naive_log_sum_exp(trt, tmp_path):
    path = colour_model(tmp_path / "m.onnx", ["warm", "blue"], weights=200 * np.eye(3))
    collapsed = onnx.load(path)
    collapse_graph(collapsed, [[0, 1], [2]])
    onnx.save(collapsed, path)
    assert np.array_equal(segment(path), CHANNELS // 2)


@either_library
def test_a_frame_allocates_nothing_and_only_bytes_cross(cache, model, memory):
    with fake_gpu(cache, memory=memory) as trt:
        segmenter, frame = Segmenter(model, (64, 64)), cv2.resize(RGB, (128, 96), interpolation=cv2.INTER_NEAREST)
        segmenter(frame[:, ::-1])
        trt.gpu.counts.clear()
        with ThreadPoolExecutor(1) as another_thread:
            mask = another_thread.submit(segmenter, frame).result().mask
        assert np.array_equal(mask[0, ::2], CHANNELS[0])
        traffic = {"up": frame.size, "down": mask.size + 64 * 64 + 1}
        assert trt.gpu.counts == traffic | ({"graph launches": 1} if memory == "cuda-bindings" else {})


@either_library
def test_memory_is_bounded_and_given_back(cache, model, memory):
    with fake_gpu(cache, memory=memory) as trt:
        segmenter, held = Segmenter(model, (64, 64)), []
        for width in range(1, 8):
            segmenter(RGB[:, :width])
            held.append(len(trt.gpu.memory))
        assert held[0] < held[-2] == held[-1]
        assert network_builds(trt) == 1
        del segmenter
        assert trt.gpu.holds_nothing()


@either_library
def test_running_out_of_memory_is_reported_and_leaks_nothing(cache, model, memory):
    with fake_gpu(cache, memory=memory) as trt:
        segmenter = Segmenter(model, (64, 64))
        segmenter(RGB)
        held, trt.gpu.room = len(trt.gpu.memory), 100_000
        with pytest.raises(SegError, match="free memory"):
            segmenter(np.zeros((300, 300, 3), np.uint8))
        assert len(trt.gpu.memory) == held
        assert np.array_equal(segmenter(RGB).mask, CHANNELS)


def test_a_failed_capture_is_logged_and_costs_only_the_graph(trt, model, caplog):
    trt.gpu.can_capture = False
    assert np.array_equal(segment(model), CHANNELS)
    assert "without a CUDA graph" in caplog.text


@pytest.mark.skipif(host.count_nvidia_gpus() > 0, reason="a real GPU would act on the made-up addresses")
def test_the_real_bindings_take_the_same_calls(cache, model):
    from cuda.bindings import runtime

    with fake_gpu(cache) as trt:
        segment(model)
    calls = dict(trt.gpu.calls)
    assert {"cudaGraphLaunch", "cudaStreamDestroy"} <= calls.keys()
    # They convert their arguments, and raise for a wrong one, before they miss the driver.
    for name, arguments in calls.items():
        assert getattr(runtime, name)(*arguments)[0] != runtime.cudaError_t.cudaSuccess


def test_an_engine_is_built_once_for_each_thing_that_it_depends_on(cache, model, tmp_path):
    def builds(model=model, version="10.3.0", name="Orin", **arguments):
        with fake_gpu(cache, version, name=name) as trt:
            segment(model, **arguments)
        return network_builds(trt)

    other = colour_model(tmp_path / "other.onnx", ["red", "green", "blue"], weights=9 * np.eye(3))
    changes = [
        {},
        {"model": other},
        {"version": "10.4.0"},
        {"name": "Thor"},
        {"precision": "float32"},
        {"size": (96, 64)},
    ]
    assert [builds(**change) for change in changes * 2] == [1] * len(changes) + [0] * len(changes)


@either_library
def test_gpus_of_one_name_and_two_sizes_share_no_engine(cache, model, memory):
    for multiprocessors in (16, 8):
        with fake_gpu(cache, memory=memory) as trt:
            trt.gpu.multiprocessors = multiprocessors
            segment(model)
        assert network_builds(trt) == 1


def test_timings_pass_from_build_to_build(trt, model):
    segment(model)
    assert [timings for _, timings in trt.builds] == [b"", b"10.3.0 Orin 0: 1 builds"]


@pytest.mark.parametrize("fault", ["truncated", "refused by TensorRT"])
def test_unusable_files_are_built_again(trt, cache, model, fault):
    segment(model)
    if fault == "truncated":
        for path in cache.glob("*/*"):
            path.write_bytes(path.read_bytes()[:-3])
    else:
        trt.revision += 1
    assert np.array_equal(segment(model), CHANNELS)
    assert trt.builds[2] == ("logits", b"")
    segment(model)
    assert network_builds(trt) == 2


def test_another_users_engine_is_not_loaded(trt, cache, model, monkeypatch):
    segment(model)
    if os.geteuid() == 0:
        for path in cache.glob("*/*.engine"):
            os.chown(path, 1234, -1)
    else:
        monkeypatch.setattr(os, "geteuid", lambda: 0)
    with pytest.raises(SegError, match="another user"):
        segment(model)


def test_an_unwritable_cache_names_the_variable(trt, cache, model):
    cache.write_text("a file")
    with pytest.raises(SegError, match="SEG_ENGINE_CACHE"):
        segment(model)


def test_two_cameras_build_once_and_diagnostics_say_so(trt, model):
    cameras, building, finish = [Segmenter(model), Segmenter(model)], threading.Event(), threading.Event()
    trt.during_build = lambda: (building.set(), finish.wait(60))
    with ThreadPoolExecutor(2) as pool:
        results = [pool.submit(camera, RGB) for camera in cameras]
        while not (building.is_set() and all(camera.activity for camera in cameras)):
            assert not any(result.done() for result in results)
            finish.wait(0.01)
        report = Monitor(SegmenterSettings()).report(0, Link("/image", 1, "reliable"), 0, cameras[0].activity)
        finish.set()
    assert report.level == "error"
    assert report.message.startswith("Building a TensorRT engine for colours at 64x64 in float16")
    assert all(np.array_equal(result.result().mask, CHANNELS) for result in results)
    assert (len(trt.builds), cameras[0].activity) == (2, "")


@pytest.mark.parametrize(
    ("tensor", "distort", "message", "engines_kept"),
    [
        ("logits", lambda logits: np.where(logits > 7, np.nan, logits), "NaN or infinity.*float32", 0),
        ("logits", lambda logits: logits[:, ::-1], "agrees with float32 on the CPU on", 0),
        ("image", lambda rgb: np.roll(rgb, 1, 2), "resizes frames differently", 1),
        ("mask", lambda mask: np.roll(mask, 1, 3), "decodes masks differently", 2),
        ("broken", np.zeros_like, "decodes masks differently", 2),
        ("confidence", np.zeros_like, "decodes masks differently", 2),
    ],
)
def test_a_wrong_engine_is_neither_used_nor_kept(trt, cache, model, tensor, distort, message, engines_kept):
    trt.distort = lambda name, values: distort(values) if name == tensor else values
    segmenter = Segmenter(model, (96, 64))
    for _ in range(2):
        # A black frame would show none of these faults.
        with pytest.raises(SegError, match=message):
            segmenter(0 * RGB)
    assert (len(list(cache.glob("*/*.engine"))), len(trt.builds)) == (engines_kept, engines_kept + 1)


def test_a_graph_that_does_not_parse_is_reported(trt, model):
    proto = onnx.load(model)
    proto.graph.node[-1].output[0] = "linear"
    proto.graph.node.append(onnx.helper.make_node("Softsign", ["linear"], ["logits"]))
    onnx.save(proto, model)
    with pytest.raises(SegError, match=r"cannot read the graph: Softsign.*onnxruntime"):
        segment(model)


def test_too_old_a_version_is_unusable(cache):
    with fake_gpu(cache, "8.2.1.8"):
        assert (probe("tensorrt").usable, probe("tensorrt").reason) == (False, "TensorRT 8.2.1.8 is older than 8.5")


def test_a_tensorrt_that_does_not_start_is_unusable(trt, model):
    def refuse(logger):
        raise TypeError("pybind11::init(): factory function returned nullptr")

    chosen_earlier, trt.Runtime = Segmenter(model), refuse
    assert "tensorrt-cu12" in probe("tensorrt").fix
    assert Segmenter(model).backend != "tensorrt"
    with pytest.raises(SegError, match=r"does not start.*Run: nvidia-smi") as refusal:
        chosen_earlier(RGB)
    # `seg bench` and `seg doctor` send errors between processes.
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)


def test_seg_build_leaves_nothing_to_build(trt, model):
    result = CliRunner().invoke(app, ["build", "128x72", "64x64", "-m", str(model)])
    assert "Ready for 128x72 frames: colours on tensorrt (CUDA:0, float16), at 96x64." in result.output
    trt.builds.clear()
    Segmenter(model)(np.zeros((72, 128, 3), np.uint8))
    segment(model)
    assert trt.builds == []
