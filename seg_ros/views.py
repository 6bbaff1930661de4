"""Overlays for people to look at, made on a thread of their own so that they never hold a mask back."""

import time

import cv2
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from seg_core.arrays import Mask, Pixels
from seg_core.drawing.overlay import Overlay
from seg_core.messages.cdr import Header, write_image
from seg_core.pipeline.newest import NewestWorker
from seg_core.pipeline.settings import Preview
from seg_ros.messages import jpeg_message


class Views:
    def __init__(self, node: Node, overlay: Overlay, preview: Preview) -> None:
        self._overlay, self._settings = overlay, preview
        self._full = node.create_publisher(Image, "segmentation/overlay", 1)
        self._preview = node.create_publisher(CompressedImage, "segmentation/overlay/compressed", 1)
        self._next_preview = 0.0
        self._worker = NewestWorker(
            self._publish, lambda error: node.get_logger().warning(f"No overlay: {error}", throttle_duration_sec=5.0)
        )

    def offer(self, header: Header, rgb: Pixels, mask: Mask) -> None:
        if self._full.get_subscription_count() or self._preview_is_due():
            self._worker.offer((header, rgb, mask))

    def close(self) -> None:
        self._worker.close()

    def _preview_is_due(self) -> bool:
        return self._preview.get_subscription_count() > 0 and time.monotonic() >= self._next_preview

    def _publish(self, frame: tuple[Header, Pixels, Mask]) -> None:
        header, rgb, mask = frame
        if self._full.get_subscription_count():
            self._full.publish(write_image(header, self._overlay(rgb, mask)))
        if self._preview_is_due():
            self._next_preview = time.monotonic() + 1 / self._settings.rate
            width = min(self._settings.width, rgb.shape[1])
            size = width, max(1, round(rgb.shape[0] * width / rgb.shape[1]))
            small = self._overlay(cv2.resize(rgb, size), cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST))
            self._preview.publish(jpeg_message(header, small))
