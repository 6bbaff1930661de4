"""A subscriber that reads the masks with cv_bridge, and logs how much of the picture is road.

Beside a running launch file: python3 examples/road_share.py
It needs ROS and cv_bridge, and nothing of seg_ros.
"""

import contextlib

import rclpy
from cv_bridge import CvBridge
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image
from vision_msgs.msg import LabelInfo


class RoadShare(Node):
    def __init__(self) -> None:
        super().__init__("road_share")
        self.bridge = CvBridge()
        self.ids: dict[str, int] = {}
        # The class names are published once, so ask for the stored message.
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(LabelInfo, "segmentation/label_info", self.on_labels, latched)
        self.create_subscription(Image, "segmentation/mask", self.on_mask, 1)

    def on_labels(self, labels: LabelInfo) -> None:
        self.ids = {entry.class_name: entry.class_id for entry in labels.class_map}

    def on_mask(self, message: Image) -> None:
        if "road" in self.ids:
            mask = self.bridge.imgmsg_to_cv2(message, "mono8")
            self.get_logger().info(f"road: {(mask == self.ids['road']).mean():.1%}", throttle_duration_sec=1.0)


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(RoadShare())
