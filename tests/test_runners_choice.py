"""Which runner a request gets, and what a request that cannot be met is told."""

import sys

import onnxruntime as ort
import pytest
from fake_tensorrt import fake_gpu
from tiny_models import colour_model, stripes

from seg_core import SegError, Segmenter
from seg_core.runners import host, probe
from seg_core.zoo import find_model

CHECKPOINT = find_model("street").with_suffix(".safetensors")


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch):
    monkeypatch.setattr(host, "count_nvidia_gpus", lambda: 0)


def chosen(*arguments, **named):
    segmenter = Segmenter(*arguments, **named)
    return segmenter.backend, segmenter.device, segmenter.precision


@pytest.mark.parametrize(("is_x86", "backend"), [(True, "openvino"), (False, "onnxruntime")])
def test_auto_suits_the_processor(monkeypatch, is_x86, backend):
    monkeypatch.setattr(host, "IS_X86", is_x86)
    assert chosen() == (backend, "cpu", "int8")


def test_auto_prefers_a_gpu_and_says_so(tmp_path, caplog):
    with fake_gpu(tmp_path), caplog.at_level("INFO"):
        assert chosen() == ("tensorrt", "cuda:0", "float16")
        assert "street on tensorrt (CUDA:0, float16)" in caplog.text
        assert chosen(device="CPU")[1:] == chosen(backend="onnxruntime")[1:] == ("cpu", "int8")


def test_auto_passes_over_what_does_not_work_but_a_request_does_not(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(ort, "get_available_providers", lambda: ["CPUExecutionProvider"])
    with fake_gpu(tmp_path, memory=None), caplog.at_level("WARNING"):
        assert chosen()[1] == "cpu"
        assert "pip install cuda-bindings" in caplog.text
        with pytest.raises(SegError, match="pip install cuda-bindings"):
            Segmenter(backend="tensorrt")
        with pytest.raises(SegError, match="pip install cuda-bindings"):
            Segmenter(device="cuda")
        with pytest.raises(SegError, match="no INT8 ranges"):
            Segmenter(colour_model(tmp_path / "m.onnx", ["red", "green"]), precision="int8")


@pytest.mark.parametrize("is_x86", [True, False])
def test_only_x86_is_told_to_swap_onnxruntime_and_numpy_stays(monkeypatch, is_x86):
    monkeypatch.setattr(host, "IS_X86", is_x86)
    monkeypatch.setattr(host, "count_nvidia_gpus", lambda: 1)
    monkeypatch.setattr(ort, "get_available_providers", lambda: ["CPUExecutionProvider"])
    fix = probe("onnxruntime").fix
    assert ("uninstall" in fix, "--force-reinstall" in fix) == (is_x86, False)


def test_a_missing_runtime_names_its_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "seg_core.training.runner", None)
    assert not probe("pytorch").usable
    with pytest.raises(SegError, match=r"pip install '.\[train\]'"):
        Segmenter(CHECKPOINT)


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_onnxruntime_never_passes_the_cpu_off_as_cuda(monkeypatch):
    # As with a library missing: CUDA is listed, and sessions open without it.
    monkeypatch.setattr(host, "count_nvidia_gpus", lambda: 1)
    monkeypatch.setattr(ort, "get_available_providers", lambda: ["CUDAExecutionProvider", "CPUExecutionProvider"])
    monkeypatch.setattr(ort.InferenceSession, "get_providers", lambda _: ["CPUExecutionProvider"])
    assert probe("onnxruntime").devices == ("cpu",)
    with pytest.raises(SegError, match=r"cuDNN does not load.*onnxruntime-gpu"):
        Segmenter(backend="onnxruntime", device="cuda")


def test_onnxruntime_gives_cuda_a_float16_graph(monkeypatch, picture):
    real, graphs = ort.InferenceSession, []

    def on_the_cpu(model, options, providers):
        session = real(model, options, providers=["CPUExecutionProvider"])
        if providers != ["CPUExecutionProvider"]:
            assert providers == [("CUDAExecutionProvider", {"device_id": 0, "use_tf32": 0})]
            session.get_providers = lambda: ["CUDAExecutionProvider"]
            graphs.append(model)
        return session

    monkeypatch.setattr(host, "count_nvidia_gpus", lambda: 1)
    monkeypatch.setattr(ort, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(ort, "InferenceSession", on_the_cpu)
    half, exact = (
        Segmenter(size=(96, 64), backend="onnxruntime", device="cuda", precision=p) for p in ("auto", "float32")
    )
    assert (half(picture).mask == exact(picture).mask).mean() > 0.99
    assert len(graphs[-2]) < 0.6 * len(graphs[-1])


def test_a_checkpoint_runs_on_pytorch():
    assert chosen(CHECKPOINT) == ("pytorch", "cpu", "float32")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"backend": "tensorrt"}, "No NVIDIA GPU.*nvidia-smi"),
        ({"device": "cuda"}, "No NVIDIA GPU"),
        ({"precision": "float16"}, "one of: int8, float32"),
        ({"device": "tpu"}, "no device 'tpu'.*one of: cpu"),
        ({"backend": "openvino", "precision": "float16"}, "one of: int8, float32"),
        ({"model": CHECKPOINT, "backend": "openvino"}, "seg export"),
        ({"model": CHECKPOINT, "precision": "int8"}, "one of: float32"),
    ],
)
def test_a_request_that_cannot_run_names_the_fix(arguments, message):
    with pytest.raises(SegError, match=message) as refusal:
        Segmenter(**arguments)
    assert "\n" not in str(refusal.value)


def test_a_model_of_fixed_size_runs_at_that_size_alone(tmp_path):
    path = colour_model(tmp_path / "m.onnx", ["red", "green"], fixed_size=True)
    assert Segmenter(path).network_size((1280, 720)) == Segmenter(path, (64, 64)).size == (64, 64)
    with pytest.raises(SegError, match=r"only at 64x64.*Leave the size out"):
        Segmenter(path, (96, 64))
    with pytest.raises(SegError, match=r"only at 64x64.*scale 1"):
        Segmenter(path).logits(stripes([0])[0], scale=2)
