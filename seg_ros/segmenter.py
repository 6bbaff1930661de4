"""The segmenter node: camera frames in, masks out. docs/ros.md lists its topics."""

import os
import time
from dataclasses import dataclass

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from vision_msgs.msg import LabelInfo

from seg_core.arrays import Pixels
from seg_core.drawing.overlay import Overlay
from seg_core.errors import SegError
from seg_core.frames import encodings
from seg_core.inference.segmentation import Segmentation
from seg_core.inference.segmenter import Segmenter
from seg_core.inference.sizes import parse_size
from seg_core.messages.cdr import Header, read_camera_message, write_image
from seg_core.pipeline.groups import ClassGroups
from seg_core.pipeline.health import HealthCheck
from seg_core.pipeline.monitor import Monitor
from seg_core.pipeline.newest import NewestWorker
from seg_core.pipeline.settings import SegmenterSettings
from seg_ros import messages
from seg_ros.parameters import load_settings
from seg_ros.subscription import MatchedSubscription
from seg_ros.topics import camera_info_topic
from seg_ros.views import Views

_UPKEEP_PERIOD, _UPKEEP_LEAD, _LOG_PERIOD = 0.3, 0.05, 5.0
_HEAD_START = 0.015
"""Under one frame at 60 Hz, so the middleware still hands over every frame to be counted."""
_OUTPUT_DEPTH = 5
"""Outputs are always reliable, which suits every subscriber whatever the launch order."""


@dataclass(frozen=True)
class _Arrival:
    serialised: bytes
    compressed: bool
    time: float


class SegmenterNode(Node):
    def __init__(self) -> None:
        super().__init__("segmenter", automatically_declare_parameters_from_overrides=True)
        self._settings = settings = load_settings(self, SegmenterSettings)
        size = None if settings.size == "auto" else parse_size(settings.size)
        self._segmenter = Segmenter(
            settings.model, size, settings.backend, settings.threads or None, settings.precision, settings.device
        )
        about = self._segmenter.model.info
        self._groups = ClassGroups(settings.groups, about.class_names)
        # A model that cannot run should fail now. A camera of another shape than 16:9 still waits for its network.
        # An engine takes minutes, so the worker builds it for the real camera, while diagnostics say so.
        if self._segmenter.backend != "tensorrt":
            self._segmenter(np.zeros((360, 640, 3), np.uint8))
        self._check, self._monitor = HealthCheck(settings.limits), Monitor(settings)
        self._name = self.get_fully_qualified_name()
        self._started = time.monotonic()

        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        labels = self.create_publisher(LabelInfo, "segmentation/label_info", latched)
        labels.publish(messages.label_info_message(self._header_now(), about.class_names))
        self._mask = self.create_publisher(Image, "segmentation/mask", _OUTPUT_DEPTH)
        self._confidence = self.create_publisher(Image, "segmentation/confidence", _OUTPUT_DEPTH)
        self._status = self.create_publisher(DiagnosticArray, "segmentation/status", _OUTPUT_DEPTH)
        self._info = self.create_publisher(CameraInfo, "segmentation/camera_info", _OUTPUT_DEPTH)
        self._group_masks = {
            name: self.create_publisher(Image, f"segmentation/groups/{name}", _OUTPUT_DEPTH) for name in settings.groups
        }
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", _OUTPUT_DEPTH)
        self._views = Views(self, Overlay(about.classes), settings.preview)
        self._worker = NewestWorker(self._process, self._drop_frame)
        self._latest_info: bytes | None = None
        self._subscribe()

        # A steady timer keeps running when simulated time stands still.
        self._timer = self.create_timer(_UPKEEP_PERIOD, self._upkeep, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self.get_logger().info(f"Segmenting {self._camera.link.topic} with {self._segmenter}.")

    def destroy_node(self) -> None:
        self._worker.close()
        self._views.close()
        super().destroy_node()

    def _subscribe(self) -> None:
        image, info = self.resolve_topic_name("image"), camera_info_topic(self)
        self._camera = MatchedSubscription(
            self, [image, f"{image}/compressed"], [Image, CompressedImage], self._on_frame, self._settings.reliability
        )
        self._calibration = MatchedSubscription(self, [info], [CameraInfo], self._on_camera_info, latch=True)

    def _upkeep(self) -> None:
        self._camera.refresh()
        self._calibration.refresh()
        self._publish_diagnostics()

    def _on_frame(self, message_type: type, serialised: bytes) -> None:
        now = time.monotonic()
        self._monitor.frame_arrived(now)
        # Going straight back to rclpy's Python loop would take the interpreter lock, and a core, from this frame.
        self._worker.offer(_Arrival(serialised, message_type is CompressedImage, now), head_start=_HEAD_START)
        # Likewise, upkeep that is nearly due goes in the gap after this frame, and not in the way of the next.
        if self._timer.time_until_next_call() < _UPKEEP_LEAD * 1e9:
            self._timer.reset()
            self._upkeep()

    def _on_camera_info(self, _: type, serialised: bytes) -> None:
        self._latest_info = serialised

    def _process(self, arrival: _Arrival) -> None:
        frame = read_camera_message(arrival.serialised, arrival.compressed)
        header, rgb = frame.header, frame.image.to_rgb(self._settings.sensor)
        result = self._segmenter(rgb)
        self._mask.publish(write_image(header, result.mask))
        published, age = time.monotonic(), (self.get_clock().now().nanoseconds - header.stamp_ns) / 1e9
        # With few cores, a subscriber would otherwise wait for the rest of this frame's work.
        os.sched_yield()
        health = self._check(rgb, result, age)
        self._status.publish(messages.status_message(header, self._name, health))
        self._monitor.mask_published(published, arrival.time, health)
        self._publish_on_demand(header, rgb, result)
        if isinstance(frame.image, encodings.CompressedImage) and frame.image.lost_colour():
            text = f"The colour camera's frames ('{frame.image.format}') are stored as grey, which costs accuracy."
            self.get_logger().warning(f"{text} Compress them after demosaicing.", once=True)

    def _drop_frame(self, error: Exception) -> None:
        reason = str(error) if isinstance(error, SegError) else f"Unexpected {type(error).__name__}: {error}"
        self._monitor.frame_refused(time.monotonic(), reason)
        self.get_logger().warning(f"Dropped a frame. {reason}", throttle_duration_sec=_LOG_PERIOD)

    def _publish_on_demand(self, header: Header, rgb: Pixels, result: Segmentation) -> None:
        if self._confidence.get_subscription_count():
            self._confidence.publish(write_image(header, result.confidence))
        for name, publisher in self._group_masks.items():
            if publisher.get_subscription_count():
                publisher.publish(write_image(header, self._groups.mask(name, result.mask)))
        if self._latest_info and self._info.get_subscription_count():
            info = deserialize_message(self._latest_info, CameraInfo)
            info.header = messages.ros_header(header)
            self._info.publish(info)
        self._views.offer(header, rgb, result.mask)

    def _publish_diagnostics(self) -> None:
        now, segmenter = time.monotonic(), self._segmenter
        report = self._monitor.report(now, self._camera.link, self._worker.skipped, segmenter.activity)
        runner = {
            "model": segmenter.model.info.name,
            "backend": segmenter.backend,
            "device": segmenter.device,
            "precision": segmenter.precision,
        }
        self._diagnostics.publish(messages.diagnostics_message(self._header_now(), self._name, report, runner))
        if report.level != "ok" and now - self._started > _LOG_PERIOD:
            self.get_logger().warning(report.message, throttle_duration_sec=_LOG_PERIOD)

    def _header_now(self) -> Header:
        return Header.at(self.get_clock().now().nanoseconds)
