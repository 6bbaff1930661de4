"""Launch files in their own processes, and a node that talks to them."""

import array
import contextlib
import os
import signal
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import numpy as np
import psutil
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import Image
from std_msgs.msg import Header

ROOT = Path(__file__).parents[2]
PATIENCE = 90
_numbers = count()


def pixels(message):
    return np.frombuffer(message.data, np.uint8).reshape(message.height, message.width, -1).squeeze()


def as_message(raw):
    layout = {name: getattr(raw, name) for name in ("width", "height", "encoding", "step")}
    return Image(**layout, is_bigendian=int(raw.is_bigendian), data=array.array("B", raw.data))


def values(status):
    return {entry.key: entry.value for entry in status.values}


class Stack:
    """A launch file in a namespace of its own. Use it in a `with` block."""

    def __init__(self, folder, launch_file="tram.launch.py", parameters=None, **arguments):
        self.namespace = f"/test{os.getpid()}_{next(_numbers)}"
        self._log = folder / "launch.log"
        if parameters:
            arguments["params_file"] = folder / "params.yaml"
            arguments["params_file"].write_text(f"segmenter:\n  ros__parameters: {parameters}\n")
        given = [f"{name}:={value}" for name, value in {"namespace": self.namespace, **arguments}.items()]
        self._processes = []
        self.launch = self.start(ROOT / "tools/ros2_launch.py", launch_file, *given)
        self.node = rclpy.create_node("probe", namespace=self.namespace)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._diagnostics = self.collect(DiagnosticArray, "/diagnostics")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._executor.shutdown()
        self.node.destroy_node()
        for process in self._processes:
            process.send_signal(signal.SIGCONT)
            process.send_signal(signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(20)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        print(self.log)

    def start(self, *python_arguments, **environment):
        with self._log.open("a") as log:
            command, env = [sys.executable, *python_arguments], {**os.environ, **environment}
            self._processes.append(subprocess.Popen(command, stdout=log, stderr=log, env=env, start_new_session=True))
        return self._processes[-1]

    @property
    def log(self):
        return self._log.read_text()

    @property
    def segmenter_process(self):
        children = psutil.Process(self.launch.pid).children()
        return next(child for child in children if "__node:=segmenter" in child.cmdline())

    @property
    def reports(self):
        name = f"{self.namespace}/segmenter"
        return [status for message in self._diagnostics for status in message.status if status.name == name]

    def collect(self, kind, topic, qos=100):
        """A list that fills while the stack waits."""
        messages = []
        self.node.create_subscription(kind, topic, messages.append, qos)
        return messages

    def spin(self, seconds):
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)

    def until(self, condition, every=0.01, action=lambda: None):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, f"Gave up waiting. The last report: {self.reports[-1:]}"
            action()
            self.spin(every)
        return result

    def until_report(self, text, **waiting):
        seen = len(self.reports)
        return self.until(lambda: [r for r in self.reports[seen:] if text in r.message], **waiting)[-1]

    def send(self, publisher, message):
        message.header = Header(stamp=self.node.get_clock().now().to_msg(), frame_id="front_optical")
        publisher.publish(message)
        return message.header

    def exchange(self, publisher, message, *outputs):
        """Send one picture until every output has answered the same frame, and return those answers."""
        sent = []

        def answers():
            for header in sent:
                found = [[answer for answer in output if answer.header == header] for output in outputs]
                if all(found):
                    return [matches[0] for matches in found]
            return None

        def send():
            if not sent or self.node.get_clock().now().nanoseconds - stamp_ns(sent[-1]) > 3e8:
                sent.append(self.send(publisher, message))

        return self.until(answers, action=send)

    @contextlib.contextmanager
    def camera(self, kind=Image, topic="image", qos=5):
        publisher = self.node.create_publisher(kind, topic, qos)
        yield publisher
        self.node.destroy_publisher(publisher)


def stamp_ns(header):
    return header.stamp.sec * 10**9 + header.stamp.nanosec
