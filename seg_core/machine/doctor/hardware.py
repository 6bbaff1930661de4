"""The processor, NVIDIA GPUs and Jetson boards. `root` is where the system's files are read from."""

import ctypes
import mmap
import os
import platform
import re
import sys
from pathlib import Path
from typing import Any

from seg_core.machine.doctor.findings import Finding

ROOT = Path("/")
_INT8_FLAGS = {
    "avx512_vnni": "AVX-512 VNNI",
    "avx_vnni": "AVX-VNNI",
    "amx_int8": "AMX",
    "asimddp": "dot product",
    "i8mm": "I8MM",
}
_JETPACK_OF_RELEASE = {32: 4, 34: 5, 35: 5, 36: 6, 38: 7}
_FIRST_JETPACK_6_RELEASE = 36
_NVIDIA_VENDOR, _DISPLAY_CLASS = "0x10de", "0x03"
_CAPABILITY_ATTRIBUTES = (75, 76)
"""CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR."""


def system_file(path: Path) -> str:
    """Empty where the system lacks it, or a container hides it."""
    try:
        return path.read_text(errors="replace").strip("\0\n")
    except OSError:
        return ""


def check_processor(root: Path = ROOT) -> list[Finding]:
    from llvmlite.binding import get_host_cpu_name

    from seg_core.runners.host import available_cores

    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", system_file(root / "proc/cpuinfo"), re.MULTILINE))
    # LLVM, which the runners ask, does not report Arm's INT8 features.
    flags = (fields.get("flags") or fields.get("Features", "")).split()
    int8 = [name for flag, name in _INT8_FLAGS.items() if flag in flags]
    name, cores = fields.get("model name") or get_host_cpu_name(), available_cores()
    memory_gb = os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE / 1e9
    facts = {"name": name, "machine": platform.machine(), "cores": cores, "memory_gb": memory_gb, "int8": int8}
    text = f"{name} ({platform.machine()}), {cores} of {os.cpu_count()} cores, {memory_gb:.0f} GB"
    if int8:
        return [Finding("CPU", "ok", f"{text}; INT8 through {', '.join(int8)}", facts=facts)]
    text += "; no INT8 instructions, so float32 may be as fast"
    return [Finding("CPU", "note", text, "seg bench", facts)]


def check_gpus(root: Path = ROOT) -> list[Finding]:
    from seg_core.runners import host

    if count := host.count_nvidia_gpus():
        # The driver's own library: nvidia-smi is missing from many containers, and says little on a Jetson.
        driver, version = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
        driver.cuDriverGetVersion(ctypes.byref(version))
        cuda = f"{version.value // 1000}.{version.value % 1000 // 10}"
        release = re.search(r"\d+\.\d+(\.\d+)?", system_file(root / "proc/driver/nvidia/version"))
        gpus = [_describe_gpu(driver, index) for index in range(count)]
        listed = "; ".join("{name}, {memory_gb:.0f} GB, compute capability {capability}".format(**gpu) for gpu in gpus)
        text = f"{listed}; driver {f'{release[0]} ' if release else ''}for CUDA {cuda}"
        return [Finding("GPU", "ok", text, facts={"gpus": gpus, "driver": release and release[0], "cuda": cuda})]
    reason, fix = host.NO_GPU
    if jetson_release(root):
        return [Finding("GPU", "warning", reason, "sudo usermod -aG video,render $USER  # then log in again")]
    if any(map(_is_nvidia_card, root.glob("sys/bus/pci/devices/*"))):
        return [Finding("GPU", "warning", f"{reason}, although one is fitted", fix)]
    return [Finding("GPU", "note", "No NVIDIA GPU")]


def _describe_gpu(driver: ctypes.CDLL, index: int) -> dict[str, Any]:
    device, name, memory = ctypes.c_int(), ctypes.create_string_buffer(256), ctypes.c_size_t()
    driver.cuDeviceGet(ctypes.byref(device), index)
    driver.cuDeviceGetName(name, len(name), device)
    driver.cuDeviceTotalMem_v2(ctypes.byref(memory), device)
    major, minor = ctypes.c_int(), ctypes.c_int()
    for number, attribute in zip((major, minor), _CAPABILITY_ATTRIBUTES, strict=True):
        driver.cuDeviceGetAttribute(ctypes.byref(number), attribute, device)
    return {"name": name.value.decode(), "memory_gb": memory.value / 1e9, "capability": f"{major.value}.{minor.value}"}


def _is_nvidia_card(device: Path) -> bool:
    return system_file(device / "vendor") == _NVIDIA_VENDOR and system_file(device / "class").startswith(_DISPLAY_CLASS)


def jetson_release(root: Path = ROOT) -> tuple[int, str] | None:
    """The release and revision of Jetson Linux."""
    match = re.match(r"# R(\d+) .*?REVISION: ([\d.]+)", system_file(root / "etc/nv_tegra_release"))
    return (int(match[1]), match[2]) if match else None


def check_jetson(root: Path = ROOT) -> list[Finding]:
    if not (found := jetson_release(root)):
        return []
    release, revision = found
    board, jetpack = system_file(root / "proc/device-tree/model") or "Jetson", _JETPACK_OF_RELEASE.get(release)
    facts = {"board": board, "release": f"{release}.{revision}", "jetpack": jetpack}
    text = f"{board}, Jetson Linux {release}.{revision}" + (f" (JetPack {jetpack})" if jetpack else "")
    if release < _FIRST_JETPACK_6_RELEASE:
        text += ". Its TensorRT is built for a Python before 3.10, so the GPU needs JetPack 6; see docs/computers.md"
        return [Finding("Jetson", "warning", text, facts=facts)]
    if re.search(r"include-system-site-packages\s*=\s*false", system_file(Path(sys.prefix, "pyvenv.cfg"))):
        text += ". This virtual environment cannot see JetPack's TensorRT"
        return [
            Finding("Jetson", "warning", text, f"/usr/bin/python3 -m venv --system-site-packages {sys.prefix}", facts)
        ]
    return [Finding("Jetson", "ok", text, facts=facts)]
