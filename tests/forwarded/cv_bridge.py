"""Debian's cv_bridge, reached from another interpreter.

Its binary is built for the system's Python, so each call is forwarded to that one. Nothing is imitated.
"""

import pickle
import subprocess

import numpy as np

SYSTEM_PYTHON = ["/usr/bin/python3", "-I"]
_SERVER = """
import pickle, sys
import cv_bridge, sensor_msgs.msg
while sys.stdin.buffer.peek(1):
    fields, encoding = pickle.load(sys.stdin.buffer)
    pixels = cv_bridge.CvBridge().imgmsg_to_cv2(sensor_msgs.msg.Image(**fields), encoding)
    pickle.dump((pixels.tobytes(), pixels.dtype.str, pixels.shape), sys.stdout.buffer)
    sys.stdout.flush()
"""


def is_installed():
    try:
        command = [*SYSTEM_PYTHON, "-c", "import cv_bridge, sensor_msgs.msg"]
        return subprocess.run(command, capture_output=True, env={}).returncode == 0
    except FileNotFoundError:
        return False


class CvBridge:
    def __init__(self):
        pipe = subprocess.PIPE
        self.server = subprocess.Popen([*SYSTEM_PYTHON, "-c", _SERVER], stdin=pipe, stdout=pipe, env={})

    def imgmsg_to_cv2(self, message, desired_encoding):
        fields = {name: getattr(message, name) for name in ("width", "height", "encoding", "is_bigendian", "step")}
        pickle.dump(({**fields, "data": bytes(message.data)}, desired_encoding), self.server.stdin)
        self.server.stdin.flush()
        data, dtype, shape = pickle.load(self.server.stdout)
        return np.frombuffer(data, dtype).reshape(shape)
