"""One contract, with a runtime behind it. Only the chosen runtime is imported."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from seg_core.errors import SegError
from seg_core.runners.availability import PIP, Availability

if TYPE_CHECKING:
    from seg_core.runners.base import Runner

__all__ = ["BACKENDS", "CPU_BACKENDS", "Availability", "probe", "runner_class"]


class _Backend(NamedTuple):
    module: str
    runner: str
    requirement: str


_BACKENDS = {
    "openvino": _Backend("seg_core.runners.openvino", "OpenVinoRunner", "openvino"),
    "onnxruntime": _Backend("seg_core.runners.onnxruntime", "OnnxRuntimeRunner", "onnxruntime"),
    "tensorrt": _Backend("seg_core.runners.tensorrt.runner", "TensorRtRunner", "'.[tensorrt]'"),
    "pytorch": _Backend("seg_core.training.runner", "PyTorchRunner", "'.[train]'"),
}
BACKENDS = tuple(_BACKENDS)
CPU_BACKENDS = ("openvino", "onnxruntime")
"""Those that every installation has, and that run any model file on the CPU."""


def runner_class(backend: str) -> "type[Runner]":
    """Raises ImportError or OSError where `probe` finds the runtime missing."""
    if backend not in BACKENDS:
        raise SegError(f"There is no backend '{backend}'. Choose one of: auto, {', '.join(BACKENDS)}.")
    runner: type[Runner] = getattr(import_module(_BACKENDS[backend].module), _BACKENDS[backend].runner)
    return runner


def probe(backend: str, accelerators: bool = True) -> Availability:
    """Safe without a driver. Without `accelerators`, a backend that has a CPU mode wakes no other device."""
    try:
        runner = runner_class(backend)
    except (ImportError, OSError) as error:
        fix = f"{PIP} install {_BACKENDS[backend].requirement}"
        return Availability(reason=f"It cannot be imported ({error})", fix=fix)
    return runner.probe(accelerators)
