"""Launch arguments and parameters, and the node under load."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from ament_index_python.packages import get_package_prefix
from cameras import RAW_SENSOR, encode, raw_image, twelve_bit_raw
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from harness import PATIENCE, ROOT, Stack, as_message, pixels, stamp_ns, values
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

SEGMENTER = Path(get_package_prefix("seg_ros"), "lib/seg_ros/segmenter")


def test_row_4_diagnostics_say_why_nothing_arrives(tmp_path):
    with Stack(tmp_path, image="front/raw", backend="onnxruntime", threads=1, sorce="demo") as stack:
        report = stack.until_report(f"No publisher on {stack.namespace}/front/raw")
        assert report.level == DiagnosticStatus.ERROR
        assert [values(report)[key] for key in ("model", "backend", "precision")] == ["tram", "onnxruntime", "int8"]
        with stack.camera(topic="front/raw"):
            assert "fastdds-udp.xml" in stack.until_report("but no data").message
        with stack.camera(CameraInfo, "front/raw/compressed"):
            stack.until_report("carries sensor_msgs/msg/CameraInfo")
    assert "'sorce'. Did you mean 'source'?" in stack.log


def test_source_demo_gives_masks_and_stops_cleanly(tmp_path):
    with Stack(tmp_path, source="demo") as stack:
        masks, infos = stack.collect(Image, "segmentation/mask"), stack.collect(CameraInfo, "segmentation/camera_info")
        stack.until(lambda: len(masks) > 20 and infos)
        stack.until(lambda: stack.reports and int(values(stack.reports[-1])["masks_published"]) > 20)
        assert pixels(masks[-1]).shape == (infos[-1].height, infos[-1].width) == (540, 960)
        assert np.mean(np.isin(pixels(masks[-1])[-50:, 300:660], [3, 11])) > 0.9
    assert stack.log.count("finished cleanly") == 2
    assert "Traceback" not in stack.log


def test_source_folder_loops_past_a_damaged_picture(tmp_path, picture, street):
    (tmp_path / "drive 1").mkdir()
    cv2.imwrite(str(tmp_path / "drive 1/1.png"), picture[..., ::-1])
    (tmp_path / "drive 1/2.png").write_bytes(b"rubbish")
    with Stack(tmp_path, "segment.launch.py", source=tmp_path / "drive 1", model=street.model.path) as stack:
        masks = stack.collect(Image, "segmentation/mask")
        stack.until(lambda: len(masks) > 3)
        assert np.array_equal(pixels(masks[-1]), street(picture).mask)
        assert "2.png" in stack.log


def test_source_video(tmp_path, data):
    with Stack(tmp_path, "segment.launch.py", source=data / "clips/solidWhiteRight.mp4") as stack:
        masks = stack.collect(Image, "segmentation/mask")
        stack.until(lambda: len(masks) > 10)
        assert np.mean(pixels(masks[-1])[-100:, 300:660] == 3) > 0.95


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"parameters": {"treads": 1}}, "Did you mean 'threads'"),
        ({"params_file": "absent.yaml"}, "absent.yaml is not a file"),
        ({"model": ROOT / "LICENSE"}, "not an ONNX model"),
        ({"source": "absent.mp4"}, "absent.mp4 does not exist"),
        ({"image": "/front-cam/image"}, "Check the topic names"),
    ],
)
def test_a_mistake_ends_the_launch_with_one_message(tmp_path, arguments, cause):
    with Stack(tmp_path, **arguments) as stack:
        assert stack.launch.wait(PATIENCE) == 1
    assert stack.log.count(cause) == 1
    assert "exit code 2" in stack.log
    assert "Traceback" not in stack.log


def test_ros2_run_refuses_an_unknown_parameter():
    result = subprocess.run(
        [SEGMENTER, "--ros-args", "-p", "sensor.gama:=2.2"], capture_output=True, text=True, timeout=PATIENCE
    )
    assert result.returncode == 2
    assert "Did you mean 'gamma'" in result.stderr


def test_a_missing_library_names_the_interpreter():
    script = "import sys; sys.modules['numba'] = None; from seg_ros.main import segmenter; segmenter()"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 2
    assert f"{sys.executable} cannot import numba" in result.stderr


def test_a_raw_sensor_and_a_reliability_override(tmp_path, picture, street):
    with Stack(tmp_path, parameters={"sensor": RAW_SENSOR, "reliability": "reliable"}) as stack:
        with stack.camera(qos=qos_profile_sensor_data):
            assert "reliability is best_effort" in stack.until_report("Incompatible QoS").message
        masks = stack.collect(Image, "segmentation/mask")
        with stack.camera() as camera:
            (mask,) = stack.exchange(camera, as_message(raw_image(twelve_bit_raw(picture), "bayer_rggb16")), masks)
    assert np.mean(pixels(mask) == street(picture).mask) > 0.9


@pytest.mark.parametrize(("profile", "size"), [(None, ("1280", "720")), ("fastdds-localhost.xml", ("2048", "1024"))])
def test_row_2_large_best_effort_frames_get_through(tmp_path, monkeypatch, profile, size):
    if profile:
        monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", str(ROOT / "params" / profile))
    elif int(Path("/proc/sys/net/core/rmem_max").read_text()) < 4 * 2**20:
        pytest.skip("a camera with default settings needs net.core.rmem_max of 4 MiB")
    with Stack(tmp_path, parameters={"expected_rate": 30, "size": "256x128"}) as stack:
        stack.until(lambda: stack.reports)
        stack.start(Path(__file__).with_name("large_camera.py"), f"{stack.namespace}/image", "30", *size)
        stack.until(lambda: "camera finished" in stack.log)
        report = values(stack.until_report("have stopped"))
    assert (report["reliability"], report["expected_rate_hz"]) == ("best_effort", "30.0")
    assert int(report["frames_received"]) >= 27


def test_row_3_the_preview_is_throttled_and_a_stuck_viewer_holds_nothing_up(tmp_path, picture):
    viewer = """
import sys, time, rclpy
from sensor_msgs.msg import CompressedImage, Image
rclpy.init()
node = rclpy.create_node("viewer", namespace=sys.argv[1])
node.create_subscription(CompressedImage, "segmentation/overlay/compressed", id, 1)
node.create_subscription(Image, "segmentation/overlay", lambda _: print("viewing", flush=True), 1)
rclpy.spin(node)
"""
    frame = as_message(encode(picture, "rgb8"))
    with Stack(tmp_path, parameters={"preview": {"rate": 2}}) as stack, stack.camera() as camera:
        outputs = stack.collect(Image, "segmentation/mask"), stack.collect(DiagnosticArray, "segmentation/status")
        process = stack.start("-c", viewer, stack.namespace)
        stack.until(lambda: "viewing" in stack.log, every=0.1, action=lambda: stack.send(camera, frame))
        process.send_signal(signal.SIGSTOP)
        started, previews = time.monotonic(), stack.collect(CompressedImage, "segmentation/overlay/compressed")
        # Far more overlays than the viewer's buffers hold, and each frame is sent only once.
        for _ in range(150):
            header = stack.send(camera, frame)
            stack.until(lambda header=header: all(output and output[-1].header == header for output in outputs))
        stack.until(lambda: previews, every=0.1, action=lambda: stack.send(camera, frame))
        assert len(previews) <= 2 * (time.monotonic() - started) + 1
        assert len(previews[0].data) < 60_000


def test_rows_5_and_7_a_slow_model_skips_to_the_newest_frame_while_diagnostics_go_on(tmp_path, picture):
    slow = {"size": "3072x3072", "precision": "float32", "threads": 1, "limits": {"max_age": 0.05}}
    frame = as_message(encode(picture, "rgb8"))
    with Stack(tmp_path, parameters=slow, use_sim_time="true") as stack, stack.camera() as camera:
        clock = stack.node.create_publisher(Clock, "/clock", 1)
        masks, statuses = (
            stack.collect(Image, "segmentation/mask"),
            stack.collect(DiagnosticArray, "segmentation/status"),
        )
        stack.until_report("but no data")  # Though simulated time has not started.
        stack.until(lambda: camera.get_subscription_count() and clock.get_subscription_count())
        first_report, sent = len(stack.reports), []

        def tick():
            clock.publish(Clock(clock=stack.node.get_clock().now().to_msg()))

        while len(masks) < 3:
            assert len(sent) < 30 * PATIENCE
            sent.append(stack.send(camera, frame))
            for _ in range(15):
                tick()
                stack.spin(0.002)
        answered = len(masks)
        stack.until(lambda: masks[-1].header == sent[-1], action=tick)
        # After the last frame: the one in progress, the newest, and at most one that was on its way here.
        assert len(masks) - answered <= 3
        assert [stamp_ns(mask.header) for mask in masks] == sorted(stamp_ns(mask.header) for mask in masks)
        reports = stack.reports[first_report:]
        assert int(values(reports[-1])["frames_skipped"]) > len(masks)
        progress = [(values(report)["masks_published"], values(report)["frames_received"]) for report in reports]
        assert len(set(progress)) > len({published for published, _ in progress}), "no report during an inference"
        assert statuses[-1].status[0].level == DiagnosticStatus.ERROR
        assert "limits.max_age" in statuses[-1].status[0].message
