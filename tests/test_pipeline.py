"""Parameters, scheduling, frame health and diagnostics, without ROS."""

import threading
from pathlib import Path

import numpy as np
import pytest

from seg_core import SegError
from seg_core.inference.segmentation import Segmentation
from seg_core.pipeline.groups import ClassGroups
from seg_core.pipeline.health import Health, HealthCheck
from seg_core.pipeline.monitor import Link, Monitor
from seg_core.pipeline.newest import NewestWorker
from seg_core.pipeline.parameters import flatten, nest, read_parameters
from seg_core.pipeline.settings import Limits, SegmenterSettings
from seg_core.settings import parse

ROOT = Path(__file__).parents[1]
TRAM = (ROOT / "params/tram.yaml").read_text()


def load(tmp_path, content, node="/front/segmenter"):
    path = tmp_path / "params.yaml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return parse(SegmenterSettings, nest(read_parameters(path, node)), path)


def section(lines, node="segmenter"):
    return f"{node}:\n  ros__parameters:\n    {lines}\n"


@pytest.mark.parametrize(
    "content",
    [
        TRAM.replace("\n", "\r\n").encode("utf-8-sig"),
        TRAM.encode("utf-16"),
        "---\n" + TRAM.replace("\n", "  \n\n"),
        TRAM.replace("auto ", "AUTO ").replace("1.0", "1"),
        *(TRAM.replace("/**/segmenter", name) for name in ("segmenter", "/**", "/front/segmenter", "/*/segmenter")),
        TRAM + section("exposure: 3", "camera") + section("threads: 9", "/rear/segmenter"),
    ],
    ids=range(9),
)
def test_the_tram_file_as_people_save_it(tmp_path, content):
    assert load(tmp_path, content) == SegmenterSettings(
        model="tram", groups={"drivable": ["road", "rail?"], "person": ["pedestrian", "bicyclist"]}
    )


def test_dotted_names_nested_namespaces_and_relative_models(tmp_path):
    settings = load(
        tmp_path, "front:\n segmenter:\n  ros__parameters: {sensor.gamma: 2, model: a.onnx, size: [64, 32]}"
    )
    assert (settings.sensor.gamma, settings.model, settings.size) == (2, str(tmp_path / "a.onnx"), "64x32")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (section("modle: street"), "unknown setting 'modle'. Did you mean 'model'"),
        (section("sensor: {gama: 2}"), "sensor: unknown setting 'gama'"),
        (section("sensor.gamma: 2,2"), "sensor.gamma: .*found '2,2'"),
        (section("sensor.assume_encoding: bgr"), "bgr8"),
        (section("limits.max_age: .nan"), "finite"),
        (section("size: big"), "640x480"),
        (section("groups: {a-b: [road]}"), "groups.a-b"),
        (section("threads: 1\n    threads: 2"), "'threads' is set twice"),
        (section("sensor: 1\n    sensor.gamma: 2"), "clashes"),
        (section("model: !!python/name:os.system"), "not valid YAML"),
        (section("threads: 1", "segmentor"), "Did you mean 'segmenter'"),
        (section("threads: 1", "/rear/segmenter"), "no parameters for /front/segmenter"),
        ("segmenter:\n  ros_parameters:\n    threads: 1", "two underscores"),
        ("segmenter:\n\tros__parameters: 1", "line 2"),
        ("", "holds no settings"),
        ("a: " + "[" * 5000, "32 levels"),
        ("a: &a {b: *a}", "nested too deeply"),
        ("#" * 300_000, "too large"),
    ],
    ids=lambda value: value[:30],
)
def test_a_faulty_parameter_file_names_the_cause(tmp_path, content, message):
    with pytest.raises(SegError, match=message):
        load(tmp_path, content)


def test_the_manual_lists_every_parameter():
    manual = (ROOT / "docs/ros.md").read_text()
    assert [name for name, _ in flatten(SegmenterSettings().model_dump()) if f"`{name}`" not in manual] == []


def test_groups():
    groups = ClassGroups({"person": ["b", "c"]}, ["a", "b", "c"])
    assert groups.mask("person", np.array([[0, 1, 2, 255]], np.uint8)).tolist() == [[0, 255, 255, 0]]
    with pytest.raises(SegError, match=r"groups\.person names 'd'"):
        ClassGroups({"person": ["d"]}, ["a"])


def test_a_group_member_with_a_question_mark_counts_where_the_model_has_it():
    ids, groups = np.array([[0, 1]], np.uint8), {"drivable": ["road", "rail?"]}
    assert ClassGroups(groups, ["road", "rail"]).mask("drivable", ids).tolist() == [[255, 255]]
    assert ClassGroups(groups, ["road", "car"]).mask("drivable", ids).tolist() == [[255, 0]]
    with pytest.raises(SegError, match="names 'rail"):
        ClassGroups({"drivable": ["rail?"]}, ["road"])


def test_a_busy_worker_keeps_only_the_newest_item():
    handled, busy, release = [], threading.Semaphore(0), threading.Event()

    def handle(item):
        handled.append(item)
        busy.release()
        release.wait()

    worker = NewestWorker(handle, print)
    worker.offer(0)
    assert busy.acquire(timeout=30)
    for item in range(1, 10):
        worker.offer(item)
    release.set()
    assert busy.acquire(timeout=30)
    worker.close()
    assert (handled, worker.skipped) == ([0, 9], 8)


def test_a_worker_outlives_an_item_that_raises():
    results = []
    worker = NewestWorker(lambda item: results.append(1 / item), lambda error: results.append(type(error)))
    for item in (0, 2):
        worker.offer(item, head_start=30)
    worker.close()
    assert results == [ZeroDivisionError, 0.5]


def result_of(first_logit):
    return Segmentation(np.array([first_logit, 0, 0], np.float32).reshape(3, 1, 1), (4, 4))


@pytest.mark.parametrize(
    ("brightness", "logit", "age", "fault"),
    [
        (5, 9, 0, "black"),
        (255, 9, 0, "white"),
        (99, 0, 0, "unsure"),
        (99, np.nan, 0, "NaN"),
        (99, 9, 0.6, "old"),
        (99, 9, -1, "future"),
    ],
)
def test_each_fault_is_named(brightness, logit, age, fault):
    check = HealthCheck(Limits())
    assert check(np.full((4, 4, 3), 100, np.uint8), result_of(9), 0.1).faults == []
    assert fault in check(np.full((4, 4, 3), brightness, np.uint8), result_of(logit), age).faults[0]


@pytest.mark.parametrize(("limit", "expected"), [(2, [False, False, True, False]), (0, [False] * 4)])
def test_only_identical_frames_count_as_frozen(limit, expected):
    still = np.full((4, 4, 3), 100, np.uint8)
    noisy = still.copy()
    noisy[0, 0, 0] += 1
    check = HealthCheck(Limits(frozen_frames=limit))
    assert [check(rgb, result_of(9), 0).frozen for rgb in (still, still, still, noisy)] == expected


def test_the_monitor_tells_the_silences_apart():
    monitor, link = Monitor(SegmenterSettings(expected_rate=30)), Link("/image", 1, "reliable")

    def verdict(now, link=link):
        report = monitor.report(now, link, skipped=0)
        return f"{report.level}: {report.message}"

    def stream(start, rate):
        for now in np.arange(start, start + 4, 1 / rate):
            monitor.frame_arrived(now)
            monitor.mask_published(now + 0.01, now, Health("ok", False, False, 0, 0.02, []))

    assert verdict(0, Link("/image", 0, "reliable")).startswith("error: No publisher on /image")
    assert verdict(0).startswith("error: Publisher found on /image, but no data")
    monitor.frame_arrived(0)
    assert "model has not finished" in verdict(0.5)
    stream(1, 30)
    assert verdict(5) == "ok: Publishing masks."
    assert monitor.report(5, link, 0).values["latency_ms"] == "10.0"
    stream(5, 15)
    assert verdict(9).startswith("warn: Frames arrive at 15.0 Hz, not the expected 30 Hz")
    assert verdict(11).startswith("error: Frames on /image have stopped")
    monitor.frame_arrived(12)
    monitor.frame_refused(12, "Too short.")
    assert verdict(12) == "error: Frames arrive, but cannot be used. Too short."
