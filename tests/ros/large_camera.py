"""A best-effort 2048x1024 camera in a process of its own: large_camera.py TOPIC FRAMES"""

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
frame = Image(width=2048, height=1024, step=6144, encoding="rgb8", data=array.array("B", bytes(6144 * 1024)))
while not publisher.get_subscription_count():
    time.sleep(0.05)
time.sleep(1)
for _ in range(int(sys.argv[2])):
    publisher.publish(frame)
    time.sleep(0.1)
print("camera finished", flush=True)
with contextlib.suppress(KeyboardInterrupt):
    time.sleep(300)
