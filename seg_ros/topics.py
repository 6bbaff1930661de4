"""Topic names that follow from others."""

from rclpy.node import Node


def camera_info_topic(node: Node) -> str:
    """Where `camera_info` is remapped to; otherwise beside the image topic, as camera drivers have it."""
    remapped: str = node.resolve_topic_name("camera_info")
    if remapped != node.resolve_topic_name("camera_info", only_expand=True):
        return remapped
    image: str = node.resolve_topic_name("image")
    return image.removesuffix("/compressed").rpartition("/")[0] + "/camera_info"
