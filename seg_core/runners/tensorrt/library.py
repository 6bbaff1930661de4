"""Finding TensorRT, and a library that reaches the GPU's memory."""

from functools import cache
from importlib import import_module
from typing import Any

from seg_core.errors import SegError
from seg_core.runners.availability import PIP
from seg_core.runners.tensorrt.stream import CudaError, Stream

_MODULES = ("tensorrt", "tensorrt_rtx", "tensorrt_rtx_bindings")
_OLDEST = (8, 5)
_STREAMS = {"cuda-bindings": ("bindings_stream", "BindingsStream"), "pycuda": ("pycuda_stream", "PyCudaStream")}
_INSTALL = f"{PIP} install '.[tensorrt]'  # on a Jetson, use JetPack's: python3 -m venv --system-site-packages"


class MissingError(SegError):
    def __init__(self, reason: str, fix: str) -> None:
        super().__init__(reason, fix)  # Unpickling passes these back.
        self.reason, self.fix = reason, fix

    def __str__(self) -> str:
        return f"{self.reason}. Run: {self.fix}"


def import_tensorrt() -> Any:
    for name in _MODULES:
        try:
            trt = import_module(name)
        except (ImportError, OSError) as error:
            if isinstance(error, ModuleNotFoundError) and error.name == name:
                continue
            raise MissingError(f"{name} is installed, but does not load ({error})", _INSTALL) from None
        if name == "tensorrt" and tuple(map(int, trt.__version__.split(".")[:2])) < _OLDEST:
            raise MissingError(f"TensorRT {trt.__version__} is older than 8.5", f"{PIP} install --upgrade tensorrt")
        return trt
    raise MissingError("TensorRT is not installed", _INSTALL)


@cache
def logger_for(trt: Any) -> Any:
    """TensorRT wants one logger for the whole process, which outlives all its other objects."""
    return trt.Logger(trt.Logger.ERROR)


def start_runtime(trt: Any) -> Any:
    try:
        return trt.Runtime(logger_for(trt))
    except TypeError:  # How the bindings report that TensorRT returned nothing.
        raise MissingError(
            f"TensorRT {trt.__version__} does not start, perhaps because its CUDA is newer than the driver's",
            "nvidia-smi  # if it shows CUDA 12, update the driver, or replace pip's tensorrt* with tensorrt-cu12",
        ) from None


def open_stream(gpu: int) -> Stream:
    """Through the first library that works."""
    causes = []
    for package, (module, name) in _STREAMS.items():
        try:
            stream: Stream = getattr(import_module(f"{__package__}.{module}"), name)(gpu)
        except (ImportError, OSError, CudaError) as error:
            causes.append(f"{package}: {error}")
        else:
            return stream
    raise MissingError(
        f"No library reaches the GPU's memory ({'; '.join(causes)})",
        f"{PIP} install cuda-bindings  # 'cuda-bindings<13' where nvidia-smi shows CUDA 12, as on JetPack 6",
    )
