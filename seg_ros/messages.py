"""Results as ROS messages. Images are published serialised; see seg_core.messages.cdr."""

import array
from collections.abc import Mapping, Sequence

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from sensor_msgs.msg import CameraInfo, CompressedImage
from std_msgs.msg import Header
from vision_msgs.msg import LabelInfo, VisionClass

from seg_core.arrays import Pixels
from seg_core.frames.camera import Camera
from seg_core.frames.codecs import encode_jpeg
from seg_core.messages import cdr
from seg_core.pipeline.health import Health
from seg_core.pipeline.monitor import Report

_LEVELS = {"ok": DiagnosticStatus.OK, "warn": DiagnosticStatus.WARN, "error": DiagnosticStatus.ERROR}
_PREVIEW_QUALITY = 70


def ros_header(header: cdr.Header) -> Header:
    return Header(stamp=Time(sec=header.seconds, nanosec=header.nanoseconds), frame_id=header.frame_id)


def jpeg_message(header: cdr.Header, rgb: Pixels) -> CompressedImage:
    # rclpy checks any other sequence element by element, which takes a hundred times as long.
    data = array.array("B", encode_jpeg(rgb, _PREVIEW_QUALITY))
    return CompressedImage(header=ros_header(header), format="rgb8; jpeg compressed bgr8", data=data)


def camera_info_message(header: cdr.Header, camera: Camera) -> CameraInfo:
    matrix = np.array([[camera.fx, 0, camera.cx, 0], [0, camera.fy, camera.cy, 0], [0, 0, 1, 0]], float)
    return CameraInfo(
        header=ros_header(header),
        width=camera.width,
        height=camera.height,
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=matrix[:, :3].ravel(),
        r=np.eye(3).ravel(),
        p=matrix.ravel(),
    )


def label_info_message(header: cdr.Header, class_names: Sequence[str]) -> LabelInfo:
    classes = [VisionClass(class_id=index, class_name=name) for index, name in enumerate(class_names)]
    return LabelInfo(header=ros_header(header), class_map=classes)


def diagnostics_message(header: cdr.Header, name: str, report: Report, extra: Mapping[str, str]) -> DiagnosticArray:
    values = [KeyValue(key=key, value=value) for key, value in {**report.values, **extra}.items()]
    status = DiagnosticStatus(level=_LEVELS[report.level], name=name, message=report.message, values=values)
    return DiagnosticArray(header=ros_header(header), status=[status])


def status_message(header: cdr.Header, name: str, health: Health) -> DiagnosticArray:
    values = {
        "exposure": health.exposure,
        "frozen": str(health.frozen).lower(),
        "non_finite": str(health.non_finite).lower(),
        "unsure_share": f"{health.unsure_share:.3f}",
        "age_ms": f"{1000 * health.age:.1f}",
    }
    report = Report("error" if health.faults else "ok", "; ".join(health.faults) or "ok", values)
    return diagnostics_message(header, name, report, {})
