"""Facts about this computer that decide how a model runs."""

import ctypes
import os
import platform

from llvmlite.binding import get_host_cpu_features

IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
VNNI = ("avx512vnni", "avxvnni")
NO_GPU = "No NVIDIA GPU answers", "nvidia-smi  # if it fails, install the driver; a container needs --gpus all"
"""A reason and its fix."""


def available_cores() -> int:
    return len(os.sched_getaffinity(0))


def int8_sums_saturate(usable_vnni: tuple[str, ...] = VNNI) -> bool:
    features = get_host_cpu_features()
    return IS_X86 and not any(features.get(name) for name in usable_vnni)


def count_nvidia_gpus() -> int:
    """Asks the driver itself, since some libraries above it crash where there is none."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    return 0 if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)) else count.value
