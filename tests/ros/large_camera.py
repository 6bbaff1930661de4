"""A best-effort camera in a process of its own: large_camera.py TOPIC FRAMES WIDTH HEIGHT"""

import array
import contextlib
import sys
import time

import rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image

rclpy.init()
node = rclpy.create_node("large_camera")
publisher = node.create_publisher(Image, sys.argv[1], qos_profile_sensor_data)
width, height = map(int, sys.argv[3:])
pixels = array.array("B", bytes(3 * width * height))
frame = Image(width=width, height=height, step=3 * width, encoding="rgb8", data=pixels)
while not publisher.get_subscription_count():
    time.sleep(0.05)
time.sleep(1)
for _ in range(int(sys.argv[2])):
    publisher.publish(frame)
    time.sleep(0.1)
print("camera finished", flush=True)
with contextlib.suppress(KeyboardInterrupt):
    time.sleep(300)
