"""Results as ROS messages."""

import array
from collections.abc import Mapping, Sequence

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header
from vision_msgs.msg import LabelInfo, VisionClass

from seg_core.arrays import Pixels
from seg_core.frames.camera import Camera
from seg_core.frames.codecs import encode_jpeg
from seg_core.pipeline.health import Health
from seg_core.pipeline.monitor import Report

_LEVELS = {"ok": DiagnosticStatus.OK, "warn": DiagnosticStatus.WARN, "error": DiagnosticStatus.ERROR}
_PREVIEW_QUALITY = 70


def _as_data(content: bytes | Pixels) -> "array.array[int]":
    # rclpy checks any other sequence element by element, which takes a hundred times as long.
    data = array.array("B")
    data.frombytes(content)  # type: ignore[arg-type]
    return data


def image_message(header: Header, pixels: Pixels) -> Image:
    """mono8 or rgb8, with unpadded rows."""
    height, width = pixels.shape[:2]
    encoding = "mono8" if pixels.ndim == 2 else "rgb8"
    data = _as_data(np.ravel(pixels))
    return Image(header=header, height=height, width=width, encoding=encoding, step=len(data) // height, data=data)


def jpeg_message(header: Header, rgb: Pixels) -> CompressedImage:
    data = _as_data(encode_jpeg(rgb, _PREVIEW_QUALITY))
    return CompressedImage(header=header, format="rgb8; jpeg compressed bgr8", data=data)


def camera_info_message(header: Header, camera: Camera) -> CameraInfo:
    matrix = np.array([[camera.fx, 0, camera.cx, 0], [0, camera.fy, camera.cy, 0], [0, 0, 1, 0]], float)
    return CameraInfo(
        header=header,
        width=camera.width,
        height=camera.height,
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=matrix[:, :3].ravel(),
        r=np.eye(3).ravel(),
        p=matrix.ravel(),
    )


def label_info_message(header: Header, class_names: Sequence[str]) -> LabelInfo:
    classes = [VisionClass(class_id=index, class_name=name) for index, name in enumerate(class_names)]
    return LabelInfo(header=header, class_map=classes)


def diagnostics_message(header: Header, name: str, report: Report, extra: Mapping[str, str]) -> DiagnosticArray:
    values = [KeyValue(key=key, value=value) for key, value in {**report.values, **extra}.items()]
    status = DiagnosticStatus(level=_LEVELS[report.level], name=name, message=report.message, values=values)
    return DiagnosticArray(header=header, status=[status])


def status_message(header: Header, name: str, health: Health) -> DiagnosticArray:
    values = {
        "exposure": health.exposure,
        "frozen": str(health.frozen).lower(),
        "non_finite": str(health.non_finite).lower(),
        "unsure_share": f"{health.unsure_share:.3f}",
        "age_ms": f"{1000 * health.age:.1f}",
    }
    report = Report("error" if health.faults else "ok", "; ".join(health.faults) or "ok", values)
    return diagnostics_message(header, name, report, {})
