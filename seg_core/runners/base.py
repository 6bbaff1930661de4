"""The contract that every runtime keeps."""

import os
import platform
from abc import ABC, abstractmethod
from typing import Literal

import onnx
from llvmlite.binding import get_host_cpu_features

from seg_core.arrays import Floats, Pixels, Size
from seg_core.graphs import fit

IS_X86 = platform.machine().lower() in ("x86_64", "amd64")


def available_cores() -> int:
    return len(os.sched_getaffinity(0))


def int8_sums_saturate() -> bool:
    features = get_host_cpu_features()
    return IS_X86 and not (features.get("avx512vnni") or features.get("avxvnni"))


class Runner(ABC):
    """A model prepared for one network size and precision. One thread may use it at a time."""

    def __init__(self, model: onnx.ModelProto, size: Size, precision: Literal["int8", "float32"], threads: int) -> None:
        self.size = size
        fitted = fit.with_size(model, size)
        if precision == "float32":
            fit.drop_pairs(fitted)
        else:
            fit.use_unsigned_activations(fitted)
            fit.normalise_along_rows(fitted, size)
            if int8_sums_saturate():
                fit.use_seven_bit_weights(fitted)
        self._load(fitted.SerializeToString(), threads)

    @abstractmethod
    def logits(self, rgb: Pixels) -> Floats:
        """The bare network: a contiguous picture of the network's size to new C x h x w logits."""

    @abstractmethod
    def _load(self, model: bytes, threads: int) -> None: ...
