"""The node that tutorials teach: a queue of 10, cv_bridge's conversion, float32 ONNX Runtime and NumPy.

It is spared their one outright mistake, filling a message from a list or from bytes.
"""

import array
import contextlib
import sys

import cv2
import numpy as np
import rclpy
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import Image

from benchmarks.peers import onnxruntime_pipeline
from seg_core.graphs.model_file import load_model
from seg_core.inference.sizes import parse_size


def main(model: str, size: str, threads: str, scores_size: str) -> None:
    segment = onnxruntime_pipeline(load_model(model), parse_size(size), int(threads), parse_size(scores_size))
    rclpy.init()
    node = rclpy.create_node("textbook")
    masks = node.create_publisher(Image, "segmentation/mask", 10)

    def on_image(message: Image) -> None:
        bgr = np.frombuffer(message.data, np.uint8).reshape(message.height, message.width, 3)
        ids = segment(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
        mask = Image(header=message.header, height=len(ids), width=message.width, encoding="mono8", step=message.width)
        mask.data = array.array("B", ids.tobytes())
        masks.publish(mask)

    node.create_subscription(Image, "image", on_image, 10)
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main(*sys.argv[1:])
