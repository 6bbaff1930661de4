"""Python, the libraries and the runtimes."""

import os
import platform
import sys
from dataclasses import asdict
from importlib import import_module, metadata

from seg_core import __version__
from seg_core.machine.doctor.findings import Finding, Level
from seg_core.machine.doctor.hardware import jetson_release
from seg_core.machine.isolation import describe_error
from seg_core.runners import CPU_BACKENDS, probe
from seg_core.runners.availability import PIP

_BINARY_LIBRARIES = {
    "numpy": "numpy",
    "cv2": "opencv-python-headless",
    "numba": "numba",
    "onnx": "onnx",
    "av": "av",
    "simplejpeg": "simplejpeg",
}
"""Modules that break when their parts do not match, and their packages."""
_RIVALS = (
    ("onnxruntime-gpu", "onnxruntime-openvino", "onnxruntime"),
    ("opencv-contrib-python", "opencv-python", "opencv-contrib-python-headless", "opencv-python-headless"),
)
"""Packages that write the same files. The one to keep comes first: it was installed on purpose."""
_NUMPY_1_DISTROS = ("humble", "jazzy", "kilted")


def check_python() -> list[Finding]:
    facts = {"python": platform.python_version(), "executable": sys.executable, "seg_ros": __version__}
    return [Finding("Python", "ok", "{python} at {executable}, with seg_ros {seg_ros}".format(**facts), facts=facts)]


def check_libraries() -> list[Finding]:
    versions, problems = {}, []
    for module, package in _BINARY_LIBRARIES.items():
        try:
            versions[module] = import_module(module).__version__
        except Exception as error:  # Mismatched binaries raise all kinds.
            text = f"{module} cannot be imported ({describe_error(error)})"
            problems.append(Finding("libraries", "error", text, reinstall(package)))
    if int(versions.get("numpy", "1").partition(".")[0]) > 1 and needs_numpy_1():
        text = "NumPy 2 breaks the system's own cv_bridge and OpenCV, which are built for NumPy 1"
        problems.append(Finding("libraries", "warning", text, f"{PIP} install 'numpy<2' opencv-python-headless"))
    listed = ", ".join(f"{module} {version}" for module, version in versions.items())
    return [Finding("libraries", "ok", listed, facts=versions)] * bool(versions) + problems


def needs_numpy_1() -> bool:
    return os.environ.get("ROS_DISTRO") in _NUMPY_1_DISTROS or jetson_release() is not None


def reinstall(package: str) -> str:
    """Where a rival stands in for the package, that one."""
    kept = next((name for rivals in _RIVALS if package in rivals for name in _installed(rivals)), package)
    # Unpinned, pip would move to NumPy 2 on the way.
    return f"{PIP} install --force-reinstall {kept}" + " 'numpy<2'" * needs_numpy_1()


def _installed(packages: tuple[str, ...]) -> list[str]:
    return [name for name in packages if any(metadata.distributions(name=name))]


def check_conflicts() -> list[Finding]:
    findings = []
    for installed in map(_installed, _RIVALS):
        if len(installed) > 1:
            text = f"{' and '.join(installed)} overwrite each other's files"
            fix = f"{PIP} uninstall -y {' '.join(installed)} && {reinstall(installed[0])}"
            findings.append(Finding("conflicts", "warning", text, fix, {"packages": installed}))
    return findings or [Finding("conflicts", "ok", "No two packages supply the same runtime")]


def check_backend(backend: str) -> list[Finding]:
    from seg_core.runners import host

    found = probe(backend)
    facts = {"usable": found.usable, **asdict(found)}
    has_gpu = host.count_nvidia_gpus() > 0
    if found.usable:
        offers = "; ".join(f"{device} in {', '.join(precisions)}" for device, precisions in found.offers.items())
        if has_gpu and found.reason:
            return [Finding(backend, "note", f"{found.version}: {offers}. {found.reason}", found.fix, facts)]
        return [Finding(backend, "ok", f"{found.version}: {offers}", facts=facts)]
    if backend == "tensorrt" and not has_gpu:
        return [Finding(backend, "note", "It needs an NVIDIA GPU", facts=facts)]
    if backend in CPU_BACKENDS:
        return [Finding(backend, "error", found.reason, reinstall(backend), facts)]
    level: Level = "warning" if backend == "tensorrt" else "note"
    return [Finding(backend, level, found.reason, found.fix, facts)]
