"""tram.launch.py as shipped, fed by cameras that come and go."""

import array
import ipaddress
import re
import sys
from dataclasses import replace

import cv2
import numpy as np
import psutil
import pytest
from cameras import encode
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from harness import ROOT, Stack, as_message, pixels, stamp_ns, values
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from vision_msgs.msg import LabelInfo

from seg_core import Segmenter
from seg_core.datasets.layouts import open_dataset
from seg_core.datasets.taxonomy import CAMVID
from seg_core.evaluation.confusion import Confusion
from seg_core.frames.encodings import ENCODINGS
from seg_core.frames.sensor import Sensor
from seg_core.messages.cdr import Header, write_image

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


@pytest.fixture(scope="module")
def tram(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("tram"), image="camera/image_raw") as stack:
        stack.masks = stack.collect(Image, "segmentation/mask")
        stack.statuses = stack.collect(DiagnosticArray, "segmentation/status")
        yield stack


@pytest.fixture(scope="module")
def model():
    return Segmenter("tram")


@pytest.fixture
def camera(tram):
    with tram.camera(topic="camera/image_raw") as publisher:
        yield publisher


def test_camvid_frames_give_accurate_masks_with_their_headers(tram, camera, data, model):
    confusion = Confusion(CAMVID.names)
    for sample in open_dataset(data / "camvid").split("test"):
        rgb, truth = sample.read()
        tram.masks.clear()
        # An answer counts only if it carries the frame's stamp and frame_id.
        (mask,) = tram.exchange(camera, as_message(encode(rgb, "bgr8")), tram.masks)
        assert (mask.encoding, mask.width, mask.height, mask.step) == ("mono8", 480, 360, 480)
        confusion.add(truth, pixels(mask))
    assert np.array_equal(pixels(mask), model(rgb).mask)
    assert confusion.miou >= 65


def test_rows_13_to_17_every_encoding_with_padded_rows(tram, camera, picture, model):
    for encoding in ENCODINGS:
        raw = encode(picture, encoding, padding=5, big_endian=True)
        (mask,) = tram.exchange(camera, as_message(raw), tram.masks)
        assert np.array_equal(pixels(mask), model(raw.to_rgb(Sensor())).mask), encoding


def test_row_14_bad_frames_are_dropped_and_the_node_carries_on(tram, camera, picture):
    good = encode(picture, "rgb8")
    for change, cause in [
        ({"data": good.data[:1000]}, "has 1000 bytes, but needs 518400"),
        ({"step": 480}, "has step 480"),
        ({"encoding": "8UC3"}, "sensor.assume_encoding"),
    ]:
        bad = as_message(replace(good, **change))
        report = tram.until_report(cause, every=0.1, action=lambda bad=bad: tram.send(camera, bad))
    assert int(values(report)["frames_bad"]) >= 3
    # Bad frames alone must not look like a working camera.
    report = tram.until_report("cannot be used", every=0.1, action=lambda: tram.send(camera, bad))
    assert report.level == DiagnosticStatus.ERROR
    assert tram.log.count("Dropped a frame") < int(values(report)["frames_bad"])
    tram.exchange(camera, as_message(good), tram.masks)


@pytest.mark.parametrize("topic", ["camera/image_raw/compressed", "camera/image_raw"])
def test_row_18_a_compressed_camera(tram, picture, model, topic):
    png = cv2.imencode(".png", picture[..., ::-1])[1].tobytes()
    with tram.camera(CompressedImage, topic) as camera:
        message = CompressedImage(format="rgb8; png compressed bgr8", data=array.array("B", png))
        (mask,) = tram.exchange(camera, message, tram.masks)
        assert np.array_equal(pixels(mask), model(picture).mask)


def test_row_18_colour_stored_as_grey_gets_a_warning(tram, picture):
    grey = array.array("B", cv2.imencode(".png", picture[..., 1])[1].tobytes())
    assert "stored as grey" not in tram.log
    with tram.camera(CompressedImage, "camera/image_raw/compressed") as camera:
        tram.exchange(camera, CompressedImage(format="rgb8; png compressed bgr8", data=grey), tram.masks)
    tram.until(lambda: "stored as grey" in tram.log)


def test_row_1_reliability_follows_the_camera_and_outputs_stay_reliable(tram, picture):
    frame = as_message(encode(cv2.resize(picture, (160, 120)), "rgb8"))
    for qos, name in [(qos_profile_sensor_data, "best_effort"), (5, "reliable")]:
        with tram.camera(topic="camera/image_raw", qos=qos) as camera:
            tram.until(lambda name=name: tram.reports and values(tram.reports[-1])["reliability"] == name)
            tram.exchange(camera, frame, tram.masks)
        (publisher,) = tram.node.get_publishers_info_by_topic(f"{tram.namespace}/segmentation/mask")
        assert publisher.qos_profile.reliability == ReliabilityPolicy.RELIABLE


def test_rows_2_and_19_large_reliable_frames_all_arrive_and_keep_their_size(tram, camera, picture):
    frame = as_message(encode(cv2.resize(picture, (2048, 1024)), "rgb8"))
    tram.exchange(camera, frame, tram.masks)
    for _ in range(10):
        header = tram.send(camera, frame)
        tram.until(lambda header=header: tram.masks[-1].header == header)
    assert pixels(tram.masks[-1]).shape == (1024, 2048)


def test_row_20_every_output_for_a_late_subscriber(tram, camera, picture, model):
    stored = tram.collect(LabelInfo, "segmentation/label_info", LATCHED)
    (labels,) = tram.until(lambda: stored)
    assert [(entry.class_id, entry.class_name) for entry in labels.class_map] == list(
        enumerate([*CAMVID.names, "rail"])
    )
    topics = ["confidence", "groups/drivable", "groups/person", "overlay"]
    outputs = [tram.collect(Image, f"segmentation/{topic}") for topic in topics]
    outputs.append(tram.collect(CompressedImage, "segmentation/overlay/compressed"))
    outputs.append(tram.collect(CameraInfo, "segmentation/camera_info"))
    rgb = cv2.resize(picture, (960, 720))
    with tram.camera(CameraInfo, "camera/camera_info", LATCHED) as calibration:
        calibration.publish(CameraInfo(width=960, height=720, distortion_model="equidistant"))
        answers = tram.exchange(camera, as_message(encode(rgb, "rgb8")), *outputs, tram.statuses)
    confidence, drivable, person, overlay, preview, info, status = answers
    expected = model(rgb)
    assert np.array_equal(pixels(confidence), expected.confidence)
    assert np.array_equal(pixels(drivable), 255 * np.isin(expected.mask, [3, 11]))
    assert np.array_equal(pixels(person), 255 * np.isin(expected.mask, [9, 10]))
    assert (overlay.encoding, pixels(overlay).shape) == ("rgb8", rgb.shape)
    assert cv2.imdecode(np.frombuffer(preview.data, np.uint8), cv2.IMREAD_COLOR).shape == (480, 640, 3)
    assert (info.width, info.distortion_model) == (960, "equidistant")
    assert float(values(status.status[0])["unsure_share"]) == pytest.approx(expected.unsure_share, abs=1e-3)


def test_a_covered_lens_gives_an_error_status(tram, camera, picture):
    (status,) = tram.exchange(camera, as_message(encode(0 * picture, "rgb8")), tram.statuses)
    assert status.status[0].level == DiagnosticStatus.ERROR
    assert values(status.status[0])["exposure"] == "dark"


def test_row_6_building_a_message_does_not_visit_each_pixel():
    calls = []
    sys.setprofile(lambda *_: calls.append(1))
    try:
        message = write_image(Header.at(0, ""), np.zeros((1080, 1920, 3), np.uint8))
    finally:
        sys.setprofile(None)
    assert len(deserialize_message(message, Image).data) == 1080 * 1920 * 3
    assert len(calls) < 1000


@pytest.mark.parametrize("frame_id", ["", "a", "ab", "abc", "caméra"])
@pytest.mark.parametrize("shape", [(3, 5), (3, 5, 3)])
def test_ros_reads_the_images_that_we_serialise(frame_id, shape):
    image = np.arange(np.prod(shape), dtype=np.uint8).reshape(shape)[:, ::-1]
    message = deserialize_message(write_image(Header.at(1_700_000_000_000_000_007, frame_id), image), Image)
    assert (stamp_ns(message.header), message.header.frame_id) == (1_700_000_000_000_000_007, frame_id)
    assert (message.encoding, message.step, message.is_bigendian) == (("mono8", 5, 0), ("rgb8", 15, 0))[len(shape) - 2]
    assert np.array_equal(pixels(message), image)


def test_parameters_are_described_and_refuse_a_change_that_would_do_nothing(tram):
    def call(kind, name, **request):
        client = tram.node.create_client(kind, f"segmenter/{name}")
        tram.until(client.service_is_ready)
        pending = []
        tram.until(
            lambda: any(future.done() for future in pending),
            every=0.3,
            action=lambda: pending.append(client.call_async(kind.Request(**request))),
        )
        return next(future for future in pending if future.done()).result()

    assert "2.2" in call(DescribeParameters, "describe_parameters", names=["sensor.gamma"]).descriptors[0].description
    change = Parameter("threads", value=1).to_parameter_msg()
    assert not call(SetParameters, "set_parameters", parameters=[change]).results[0].successful


def test_the_example_reads_masks_with_cv_bridge(tram, camera, picture, model, bridge):
    path = f"{ROOT / 'tests/forwarded'}:{':'.join(sys.path)}"
    tram.start(ROOT / "examples/road_share.py", "--ros-args", "-r", f"__ns:={tram.namespace}", PYTHONPATH=path)
    frame = as_message(encode(picture, "rgb8"))
    share = tram.until(lambda: re.search(r"road: (\S+)", tram.log), every=0.2, action=lambda: tram.send(camera, frame))
    assert share[1] == f"{np.mean(model(picture).mask == 3):.1%}"


def test_the_launch_profile_keeps_a_localhost_only_node_on_localhost(tram):
    tram.until(lambda: tram.reports)
    addresses = [ipaddress.ip_address(socket.laddr.ip) for socket in tram.segmenter_process.net_connections()]
    own = [ipaddress.ip_address(socket.laddr.ip) for socket in psutil.Process().net_connections()]
    # This process has no profile, so its sockets are what ROS itself opens.
    assert {address for address in addresses if not address.is_loopback} <= set(own)
