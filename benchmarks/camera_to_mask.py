"""Camera-to-mask latency over ROS topics: python tools/with_ros.py python -m benchmarks.camera_to_mask FOOTAGE

The time runs from just before a frame is published until its mask reaches a subscriber in another process.
"""

import array
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import rclpy
import typer
from ament_index_python.packages import get_package_prefix, get_package_share_directory
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CompressedImage, Image

from benchmarks.footage import sample_frames
from seg_core.arrays import Floats, Pixels, Size
from seg_core.frames.codecs import encode_jpeg
from seg_core.messages.cdr import read_camera_message

RATE = 30
WARM_UP_MASKS = 30


@dataclass
class Measurement:
    latencies: list[float] = field(default_factory=list)
    """Milliseconds."""
    seconds: float = 0
    cpu_seconds: float = 0
    megabytes: float = 0

    @property
    def percentiles(self) -> Floats:
        return np.percentile(self.latencies, [50, 99])

    def row(self, name: str, ours: "Measurement | None" = None) -> str:
        latency = "{:.1f} | {:.1f}".format(*self.percentiles)
        ratios = "{:.1f}x, {:.1f}x".format(*self.percentiles / ours.percentiles) if ours else ""
        load = f"{self.cpu_seconds / self.seconds:.0%} | {self.megabytes:.0f}"
        return f"| {name} | {len(self.latencies) / self.seconds:.1f} | {latency} | {ratios} | {load} |"


def camera_message(rgb: Pixels, encoding: str) -> Any:
    if encoding == "jpeg":
        return CompressedImage(format="jpeg", data=array.array("B", encode_jpeg(rgb)))
    rows, columns = np.indices(rgb.shape[:2])
    values = rgb[..., ::-1] if encoding == "bgr8" else rgb[rows, columns, rows % 2 + columns % 2] * np.uint16(257)
    data = array.array("B", values.tobytes())
    return Image(height=len(rgb), width=rgb.shape[1], encoding=encoding, step=len(data) // len(rgb), data=data)


def measure(command: list[str], frames: list[Any], seconds: int, total: Measurement) -> None:
    node = rclpy.create_node("camera")
    executor = rclpy.executors.SingleThreadedExecutor()
    executor.add_node(node)
    camera = node.create_publisher(type(frames[0]), "image", 10)
    sent: dict[int, int] = {}
    arrivals: list[tuple[int, int]] = []

    def on_mask(serialised: bytes) -> None:
        arrivals.append((time.time_ns(), read_camera_message(serialised, compressed=False).header.stamp_ns))

    def play(count: int) -> None:
        started = time.monotonic()
        for index in range(count):
            frame = frames[index % len(frames)]
            now = node.get_clock().now()
            frame.header.stamp = now.to_msg()
            # Before the clock starts: a camera driver in C++ has no Python message to convert.
            serialised = serialize_message(frame)
            sent[now.nanoseconds] = time.time_ns()
            camera.publish(serialised)
            while (left := started + (index + 1) / RATE - time.monotonic()) > 0:
                executor.spin_once(timeout_sec=left)

    node.create_subscription(Image, "segmentation/mask", on_mask, 10, raw=True)
    process = psutil.Popen(command, stderr=subprocess.DEVNULL)
    try:
        while len(arrivals) < WARM_UP_MASKS:
            if process.poll() is not None:
                sys.exit(f"{command} has stopped. Run it alone to see why.")
            play(RATE)
        # A backlog from start-up is not held against a node.
        time.sleep(1)
        play(RATE // 2)
        arrivals.clear()
        cpu = sum(process.cpu_times()[:2])
        play(seconds * RATE)
        total.cpu_seconds += sum(process.cpu_times()[:2]) - cpu
        total.megabytes = process.memory_info().rss / 1e6
    finally:
        process.send_signal(signal.SIGINT)
        process.wait()
        node.destroy_node()
    total.seconds += seconds
    total.latencies += [(arrived - sent[stamp]) / 1e6 for arrived, stamp in arrivals]


def main(footage: Path, model: str = "street", threads: int = 2, seconds: int = 10, rounds: int = 3) -> None:
    # Every process gets the profile that the launch files supply.
    profile = Path(get_package_share_directory("seg_ros"), "params/fastdds-localhost.xml")
    os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(profile)
    rclpy.init()

    def frames(size: Size, encoding: str) -> list[Any]:
        return [camera_message(rgb, encoding) for rgb in sample_frames(footage, size, RATE // 2)]

    def ours(size: str) -> list[str]:
        node = f"{get_package_prefix('seg_ros')}/lib/seg_ros/segmenter"
        return [node, "--ros-args", "-p", f"model:={model}", "-p", f"threads:={threads}", "-p", f"size:={size}"]

    print("| node | masks/s | median ms | 99th percentile ms | against seg_ros | share of one core | MB |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for size in ("736x416", "960x544"):
        textbook = [sys.executable, "-m", "benchmarks.textbook_node", model, size, str(threads)]
        nodes = {
            "seg_ros": ours(size),
            "textbook": [*textbook, "960x540"],
            "textbook, enlarging ids": [*textbook, size],
        }
        results = {name: Measurement() for name in nodes}
        for _ in range(rounds):
            for name, command in nodes.items():
                measure(command, frames((960, 540), "bgr8"), seconds, results[name])
        for name, result in results.items():
            print(
                result.row(f"{name}, network at {size}", None if name == "seg_ros" else results["seg_ros"]), flush=True
            )
    for frame_size in ((320, 240), (1920, 1080)):
        for encoding in ("bgr8", "bayer_rggb16", "jpeg"):
            measure(ours("auto"), frames(frame_size, encoding), seconds, total := Measurement())
            print(total.row("seg_ros, {}x{} ".format(*frame_size) + encoding), flush=True)


if __name__ == "__main__":
    typer.run(main)
