import json
import os
import sys
import time
from functools import partial
from math import prod

import numpy as np
import pytest
from commands import refusal, seg
from PIL import Image
from tiny_models import colour_model, stripes
from typer.testing import CliRunner

from seg_core import SegError, Segmenter
from seg_core.cli import app
from seg_core.inference.segmentation import DeviceSegmentation
from seg_core.machine import sweep
from seg_core.machine.bench import session, stopwatch
from seg_core.machine.bench.measure import Measurement, Protocol, measure
from seg_core.machine.bench.search import largest_holding, size_ladder
from seg_core.machine.bench.stopwatch import Timing, time_passes
from seg_core.machine.doctor import checkup
from seg_core.machine.isolation import CrashError, isolated
from seg_core.machine.sweep import Setup, Skipped, Sweep
from seg_core.recordings.sampling import spread_frames
from seg_core.recordings.sources import Frame, Recording
from seg_core.runners import host


@pytest.fixture
def model(tmp_path):
    """It holds no INT8 ranges."""
    return str(colour_model(tmp_path / "colours.onnx", ["red", "green", "blue"]))


@pytest.fixture
def still(tmp_path):
    Image.fromarray(stripes([0, 1, 2, 0])[0]).resize((96, 64)).save(tmp_path / "still.png")
    return tmp_path / "still.png"


@pytest.fixture
def in_process(monkeypatch):
    """A computer without a GPU, where patches reach the work."""
    monkeypatch.setattr(host, "count_nvidia_gpus", lambda: 0)
    for module in (sweep, session, checkup):
        monkeypatch.setattr(module, "isolated", lambda call, *_: call())


class Clock:
    """Time passes only through work and sleep."""

    now = busy = 0.0

    def perf_counter(self):
        return self.now

    def process_time(self):
        return self.busy

    def sleep(self, seconds):
        self.now += seconds

    def work(self, seconds):
        self.now += seconds
        self.busy += seconds


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(stopwatch, "time", Clock())
    return stopwatch.time


def pretend(setup, frames, _protocol=None):
    """Paced, 5% of frames take a millisecond for each 10,000 pixels. All else is far quicker."""
    quick = Timing(100, 999, 1, 1, 1, 1, 50)
    paced = Timing(100, 30, 1, prod(setup.size) / 1e4, 1e6, 1e6, 50)
    return Measurement(setup, frames[0].shape[1::-1] if frames else None, 0, quick, paced, {"device": 1}, 100)


def test_the_rate_is_passes_over_elapsed_time(clock):
    timing = time_passes([clock.work], [1 / 128] * 15 + [17 / 128], seconds=1)
    assert (timing.passes, timing.fps, timing.cpu_percent) == (64, 64, 100)
    assert (timing.median_ms, timing.p99_ms, timing.max_ms) == (1000 / 128, 17000 / 128, 17000 / 128)


def test_a_paced_run_idles_between_frames(clock):
    timing = time_passes([clock.work], [1 / 128], seconds=2, rate=32)
    assert (timing.passes, timing.fps, timing.p95_ms, timing.cpu_percent) == (64, 32, 1000 / 128, 25)


def test_a_stall_is_not_made_up_for(clock):
    assert time_passes([clock.work], [1] + [0] * 99, seconds=2, rate=32).passes == 1 + 32


@pytest.mark.parametrize("frame", [(960, 540), (480, 640), (4000, 3000)])
def test_the_search_finds_what_trying_every_size_would(frame):
    ladder = size_ladder(frame, frame)
    assert all(width % 32 == height % 32 == 0 for width, height in ladder)
    assert np.abs(np.subtract(ladder[-1], frame)).max() <= 16
    for fps in (1, 30, 61, 200):
        verdict = largest_holding(ladder, fps, lambda size: pretend(Setup("m", size=size), None))
        assert verdict.holds
        assert verdict.measurement.setup.size == [size for size in ladder if prod(size) / 1e4 <= 1000 / fps][-1]
        assert len(set(verdict.tried)) == len(verdict.tried) <= 7


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("--fps 30 --frame 1280x720", 0, "holds 30 fps up to the size 768x416: 95% of frames take up to 31.9 ms"),
        ("--fps 30 --frame 640x480", 0, "holds 30 fps up to the size 640x480, the largest tried"),
        ("--fps 30 --size 1024x512 --size 64x64 --size 640x384", 0, "up to the size 640x384:"),
        ("--fps 1000 --size 256x128 --size 512x256", 1, "holds 1000 fps at no size. At 256x128"),
    ],
)
def test_the_answer_to_a_rate(in_process, monkeypatch, model, still, tmp_path, arguments, status, words):
    monkeypatch.setattr(session, "measure", pretend)
    given = ["bench", "-m", model, "--input", str(still), "--json", str(tmp_path / "out.json"), *arguments.split()]
    result = CliRunner().invoke(app, given)
    assert (result.exit_code, words in result.output) == (status, True), result.output
    (row,) = json.loads((tmp_path / "out.json").read_text())["results"]
    assert row["holds"] == (status == 0)
    assert row["size"] in [attempt["size"] for attempt in row["tried"]]


def test_without_a_camera_frames_come_at_the_networks_size(in_process, monkeypatch, model):
    monkeypatch.setattr(session, "measure", pretend)
    monkeypatch.setattr(session, "trial_frames", lambda *_: [np.zeros((54, 96, 3), np.uint8)])
    asked = Sweep([model], ["auto"], sizes=[(64, 32), (256, 128)])
    rows = session.Session(asked, Protocol(0, 30, 1), None, None).time_all().measurements
    assert [row.frame_size for row in rows] == [(64, 32), (256, 128)]


def test_what_was_not_named_is_skipped_with_its_reason(in_process, model):
    outcomes = Sweep([model], devices=["cpu"]).plan().values()
    assert [str(o) for o in outcomes if isinstance(o, Setup)] == ["openvino cpu float32", "onnxruntime cpu float32"]
    reasons = {str(o.setup): o.reason for o in outcomes if isinstance(o, Skipped)}
    assert "no INT8 ranges" in reasons["openvino cpu int8"]
    assert "No NVIDIA GPU" in reasons["tensorrt cpu"]


@pytest.mark.parametrize(
    ("named", "words"),
    [
        ({"backends": ["openvino", "tensorrt"]}, "No NVIDIA GPU answers. Run: nvidia-smi"),
        ({"backends": ["onnx"]}, "Choose one of: auto, openvino"),
        ({"precisions": ["float32", "int8"]}, "no INT8 ranges"),
        ({"devices": ["cuda"]}, "No NVIDIA GPU answers"),
        ({"precisions": ["float16"]}, "does not run float16 on cpu"),
        ({"backends": ["onnxruntime"], "precisions": ["float16"]}, "does not run float16 on cpu"),
        ({"threads": 0}, "threads is 0"),
    ],
)
def test_what_was_named_must_run(in_process, model, named, words):
    with pytest.raises(SegError, match=words) as error:
        Sweep([model], **named).plan()
    assert "\n" not in str(error.value)


def test_a_crash_ends_the_sweep_only_if_that_backend_was_named(in_process, monkeypatch, model, still):
    def crash_openvino(setup, frames, _protocol):
        if setup.backend == "openvino":
            raise CrashError("It ended its process.")
        return pretend(setup, frames)

    def time_all(backends):
        asked = Sweep([model], backends, ["cpu"], ["float32"], [(64, 64)])
        return session.Session(asked, Protocol(0, 30, 1), still, None).time_all()

    monkeypatch.setattr(session, "measure", crash_openvino)
    results = time_all([])
    assert [row.setup.backend for row in results.measurements] == ["onnxruntime"]
    assert "It ended its process" in results.skipped[0].reason
    with pytest.raises(SegError, match="openvino cpu float32 cannot run"):
        time_all(["onnxruntime", "openvino"])


def test_each_camera_has_a_segmenter_and_a_gpu_has_one_stage(monkeypatch, model):
    callers = []

    def on_device(segmenter, rgb):
        callers.append(segmenter)
        return DeviceSegmentation(rgb[..., 0], True, rgb[..., 0])

    monkeypatch.setattr(Segmenter, "__call__", on_device)
    found = measure(Setup(model, "onnxruntime"), [stripes([0])[0]], Protocol(0, 1000, cameras=3))
    assert list(found.stages_ms) == ["decoding", "device"]
    assert (len(set(callers)), found.paced.passes) == (3, 3 * found.unpaced.passes)


def test_frames_are_spread_over_the_reach_at_one_size():
    frames = [Frame("", partial(np.full, (8 + number, 8, 3), number, np.uint8)) for number in range(100)]
    chosen = spread_frames(Recording(lambda: iter(frames), 100), 4, reach=40)
    assert [(rgb[0, 0, 0], rgb.shape) for rgb in chosen] == [(number, (8, 8, 3)) for number in (0, 10, 20, 30)]


@pytest.mark.parametrize(
    ("call", "timeout", "words"),
    [
        (partial(sys.exit, 3), None, "exit status 3"),
        (partial(os.stat, ""), None, "FileNotFoundError"),
        (partial(time.sleep, 600), 0.1, "no answer in 0.1 s"),
    ],
)
def test_an_isolated_call_fails_alone(call, timeout, words):
    with pytest.raises(CrashError, match=words):
        isolated(call, timeout)


def test_bench_as_a_user_runs_it(tmp_path, model, still):
    out = tmp_path / "out.json"
    arguments = ["-m", model, "--input", still, "--backend", "onnxruntime", "--device", "cpu", "--json", out]
    text = seg("bench", *arguments, "--size", "64x32", "--seconds", 0.05, "--rate", 200, "--threads", 1).stdout
    figures = json.loads(out.read_text())
    (row,) = figures["results"]
    ran = {name: row[name] for name in ("device", "precision", "threads", "size", "frame_size")}
    assert ran == {"device": "cpu", "precision": "float32", "threads": 1, "size": [64, 32], "frame_size": [96, 64]}
    assert list(row["stages_ms"]) == ["decoding", "preprocessing", "network", "mask"]
    assert row["paced"]["fps"] <= 200
    assert 20 < row["memory_mb"] < 2000
    assert figures["computer"]["CPU"]["cores"] == len(os.sched_getaffinity(0))
    assert [entry["precision"] for entry in figures["skipped"]] == ["int8"]
    first_row = next(line for line in text.splitlines() if line.startswith("onnxruntime cpu float32"))
    assert first_row.split()[3:6] == ["64x32", f"{row['unpaced']['fps']:.1f}", f"{row['unpaced']['median_ms']:.2f}"]
    assert "Skipped onnxruntime cpu int8" in text
    assert "--overwrite" in refusal("bench", *arguments)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [("--fps nan", "from 1 to 1000"), ("--fps 30 --rate 10", "one of them"), ("--json .", "is a folder")],
)
def test_mistakes(arguments, words):
    assert words in refusal("bench", *arguments.split())
