"""The player node: a video, a folder or the demo drive, published as a camera would."""

from collections.abc import Iterator
from pathlib import Path

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image

from seg_core.arrays import Pixels
from seg_core.errors import FrameError, SegError
from seg_core.messages.cdr import Header, write_image
from seg_core.pipeline.settings import PlayerSettings
from seg_core.recordings.sources import demo_recording, open_recording
from seg_ros.messages import camera_info_message
from seg_ros.parameters import load_settings
from seg_ros.topics import camera_info_topic

_PICTURE_RATE = 10.0


class PlayerNode(Node):
    def __init__(self) -> None:
        super().__init__("player", automatically_declare_parameters_from_overrides=True)
        self._settings = load_settings(self, PlayerSettings)
        source = self._settings.source
        self._recording = demo_recording() if source == "demo" else open_recording(Path(source).expanduser())
        self._pictures = self._play()
        self._upcoming: Pixels | None = next(self._pictures)
        self._images = self.create_publisher(Image, "image", 1)
        if self._recording.camera:
            self._info = self.create_publisher(CameraInfo, camera_info_topic(self), 1)
        rate = self._settings.rate or self._recording.fps or _PICTURE_RATE
        self._timer = self.create_timer(1 / rate, self._publish, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self.get_logger().info(f"Playing {source} at {rate:g} Hz. {self._recording.caption}")

    def _play(self) -> Iterator[Pixels]:
        while True:
            played = 0
            problem: SegError | None = None
            try:
                for frame in self._recording.frames():
                    try:
                        yield frame.read()
                        played += 1
                    except FrameError as error:
                        problem = error
            except SegError as error:
                problem = error
            if problem and not played:
                raise problem
            if problem:
                self.get_logger().warning(f"Skipped what could not be read. {problem}", once=True)
            if not self._settings.loop:
                return

    def _publish(self) -> None:
        if self._upcoming is None:
            self.get_logger().info("Reached the end.")
            self._timer.cancel()
            return
        # Played once, the start would otherwise be over before the model has loaded.
        if not self._images.get_subscription_count():
            return
        header = Header.at(self.get_clock().now().nanoseconds, self._settings.frame_id)
        if self._recording.camera:
            self._info.publish(camera_info_message(header, self._recording.camera))
        self._images.publish(write_image(header, self._upcoming))
        self._upcoming = next(self._pictures, None)
