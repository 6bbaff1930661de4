"""ROS 2, and the system limits that decide whether large frames arrive."""

import os
import shutil
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name

from seg_core.machine.doctor.findings import Finding, Level
from seg_core.machine.doctor.hardware import ROOT, system_file
from seg_core.machine.isolation import describe_error

_MIB = 2**20
_SOCKET_BUFFER = 4 * _MIB
"""From this size on, launch/segment.launch.py takes a best-effort camera's frames over UDP."""
_SHARED_MEMORY = 256 * _MIB
"""Four processes with our Fast DDS profiles."""
_TESTED_DISTROS = ("humble", "jazzy")
_MESSAGES = ("diagnostic_msgs", "sensor_msgs", "vision_msgs")


def check_ros(root: Path = ROOT) -> list[Finding]:
    if not (distro := os.environ.get("ROS_DISTRO")):
        if scripts := sorted(root.glob("opt/ros/*/setup.bash")):
            return [Finding("ROS", "note", "Installed, but not sourced", f"source {scripts[-1]}")]
        return [Finding("ROS", "note", "None is sourced. Only the nodes need it")]
    try:
        # By name, as ROS loads only in this check's own process. Asking starts no node.
        ask_middleware: Callable[[], str] = resolve_name("rclpy.utilities:get_rmw_implementation_identifier")
        middleware = ask_middleware()
    except Exception as error:  # A mismatched interpreter raises ImportError, a missing middleware RuntimeError.
        text = f"{distro} is sourced, but rclpy does not load in this Python ({describe_error(error)})"
        fix = "/usr/bin/python3 -m venv --system-site-packages .venv  # and install there; see docs/ros.md"
        return [Finding("ROS", "warning", text, fix, {"distro": distro})]
    text, facts = f"{distro} with {middleware}", {"distro": distro, "rmw": middleware}
    if missing := [name for name in _MESSAGES if not find_spec(name)]:
        packages = " ".join(f"ros-{distro}-{name.replace('_', '-')}" for name in missing)
        return [
            Finding("ROS", "warning", f"{text}, without {', '.join(missing)}", f"sudo apt install {packages}", facts)
        ]
    if distro not in _TESTED_DISTROS:
        return [Finding("ROS", "note", f"{text}. seg_ros is tested on {' and '.join(_TESTED_DISTROS)}", facts=facts)]
    return [Finding("ROS", "ok", text, facts=facts)]


def check_buffers(root: Path = ROOT) -> list[Finding]:
    shortage: Level = "warning" if os.environ.get("ROS_DISTRO") else "note"
    return [_socket_buffers(root, shortage), _shared_memory(root, shortage)]


def _socket_buffers(root: Path, shortage: Level) -> Finding:
    limit = int(system_file(root / "proc/sys/net/core/rmem_max") or 0)
    text = f"Socket buffers of up to {limit / _MIB:.1f} MiB" if limit else "The limit on socket buffers is hidden"
    if limit >= _SOCKET_BUFFER:
        return Finding("DDS", "ok", text, facts={"rmem_max": limit})
    fix = "sudo sysctl -w net.core.rmem_max=16777216  # on the host; /etc/sysctl.d keeps it"
    return Finding("DDS", shortage, f"{text}: a best-effort camera may lose large frames", fix, {"rmem_max": limit})


def _shared_memory(root: Path, shortage: Level) -> Finding:
    folder = root / "dev/shm"
    free = shutil.disk_usage(folder).free if folder.is_dir() else 0
    text = f"{free // _MIB} MiB of shared memory free"
    if free >= _SHARED_MEMORY:
        return Finding("DDS", "ok", text, facts={"shm_free": free})
    fix = "sudo mount -o remount,size=512m /dev/shm  # a container needs --shm-size=512m"
    return Finding("DDS", shortage, f"{text}, and each node takes 64", fix, {"shm_free": free})
