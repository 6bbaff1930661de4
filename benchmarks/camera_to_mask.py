"""Camera-to-mask latency over ROS topics: python tools/with_ros.py python -m benchmarks.camera_to_mask FOOTAGE

The time runs from just before a frame is published until its mask reaches a subscriber in another process.
"""

import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import psutil
import rclpy
import typer
from ament_index_python.packages import get_package_prefix, get_package_share_directory
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from benchmarks.footage import sample_frames
from seg_core.arrays import Pixels, Size
from seg_core.messages.cdr import read_camera_message
from seg_ros.messages import image_message, jpeg_message

RATE = 30
WARM_UP_MASKS = 30


@dataclass
class Measurement:
    latencies: list[float] = field(default_factory=list)
    """Milliseconds."""
    seconds: float = 0
    cpu_seconds: float = 0
    megabytes: float = 0

    def row(self, name: str) -> str:
        median, slowest = np.percentile(self.latencies, [50, 99])
        load = f"{self.cpu_seconds / self.seconds:.0%} | {self.megabytes:.0f}"
        return f"| {name} | {len(self.latencies) / self.seconds:.1f} | {median:.1f} | {slowest:.1f} | {load} |"


def camera_message(rgb: Pixels, encoding: str) -> Any:
    if encoding == "jpeg":
        return jpeg_message(Header(), rgb)
    if encoding == "bgr8":
        message = image_message(Header(), cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
    else:
        rows, columns = np.indices(rgb.shape[:2])
        message = image_message(Header(), (rgb[rows, columns, rows % 2 + columns % 2] * np.uint16(257)).view(np.uint8))
        message.width = rgb.shape[1]
    message.encoding = encoding
    return message


def measure(command: list[str], frames: list[Any], seconds: int, total: Measurement) -> None:
    node = rclpy.create_node("camera")
    executor = rclpy.executors.SingleThreadedExecutor()
    executor.add_node(node)
    camera = node.create_publisher(type(frames[0]), "image", 10)
    arrivals: list[tuple[int, int]] = []

    def on_mask(serialised: bytes) -> None:
        arrivals.append((time.time_ns(), read_camera_message(serialised, compressed=False).stamp_ns))

    def play(count: int) -> None:
        started = time.monotonic()
        for index in range(count):
            frame = frames[index % len(frames)]
            frame.header.stamp = node.get_clock().now().to_msg()
            camera.publish(frame)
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
    total.latencies += [(arrived - stamp) / 1e6 for arrived, stamp in arrivals]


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

    print("| node | masks/s | median ms | 99th percentile ms | share of one core | MB |\n|---|--:|--:|--:|--:|--:|")
    for size in ("736x416", "960x544"):
        textbook = [sys.executable, "-m", "benchmarks.textbook_node", model, size, str(threads)]
        results = Measurement(), Measurement()
        for _ in range(rounds):
            for command, total in zip((ours(size), textbook), results, strict=True):
                measure(command, frames((960, 540), "bgr8"), seconds, total)
        print(results[0].row(f"seg_ros, network at {size}"), results[1].row(f"textbook, network at {size}"), sep="\n")
        median, slowest = np.percentile(results[1].latencies, [50, 99]) / np.percentile(results[0].latencies, [50, 99])
        print(f"| ratio | | {median:.1f} | {slowest:.1f} | | |", flush=True)
    for frame_size in ((320, 240), (1920, 1080)):
        for encoding in ("bgr8", "bayer_rggb16", "jpeg"):
            measure(ours("auto"), frames(frame_size, encoding), seconds, total := Measurement())
            print(total.row("seg_ros, {}x{} ".format(*frame_size) + encoding), flush=True)


if __name__ == "__main__":
    typer.run(main)
