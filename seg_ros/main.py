"""The nodes' executables. Imports wait until here, so that a missing one gets a useful message."""

import gc
import os
import signal
import sys
from importlib import import_module

from seg_core.errors import SegError


def segmenter() -> None:
    _run("seg_ros.segmenter", "SegmenterNode")


def player() -> None:
    _run("seg_ros.player", "PlayerNode")


def _run(module: str, node_class: str) -> None:
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    try:
        _spin(module, node_class)
    except KeyboardInterrupt:
        return
    except SegError as error:
        message = str(error)
    except ModuleNotFoundError as error:
        message = (
            f"{sys.executable} cannot import {error.name}. Source ROS 2, install the requirements for this "
            "interpreter, and build the workspace with it: python -m colcon build. See docs/ros.md."
        )
    else:
        return
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)


def _spin(module: str, node_class: str) -> None:
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    make_node = getattr(import_module(module), node_class)
    stopping = False

    def stop(*_: object) -> None:
        nonlocal stopping
        stopping = True

    # rclpy's own handlers would shut the context down under a worker that is still publishing.
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        cause = " ".join(str(error).partition(", at ")[0].split())
        raise SegError(f"ROS refused the arguments. Check the topic names and the parameter file. {cause}") from None
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    try:
        node = make_node()
        # One thread with short callbacks: the multi-threaded executor stalls under a busy /clock.
        executor = rclpy.executors.SingleThreadedExecutor()
        executor.add_node(node)
        # A full collection would otherwise walk everything that the libraries loaded, in the middle of a frame.
        gc.freeze()
        try:
            while not stopping:
                executor.spin_once(timeout_sec=0.5)
        finally:
            node.destroy_node()
    finally:
        rclpy.try_shutdown()
