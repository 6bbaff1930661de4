"""One contract, with a runtime behind it. Only the chosen runtime is imported."""

from importlib import import_module
from typing import TYPE_CHECKING

from seg_core.errors import SegError

if TYPE_CHECKING:
    from seg_core.runners.base import Runner

BACKENDS = {"openvino": "OpenVinoRunner", "onnxruntime": "OnnxRuntimeRunner"}


def runner_class(backend: str) -> "type[Runner]":
    if backend not in BACKENDS:
        raise SegError(f"There is no backend '{backend}'. Choose one of: auto, {', '.join(BACKENDS)}.")
    try:
        module = import_module(f"seg_core.runners.{backend}")
    except ImportError as error:
        raise SegError(f"The {backend} backend cannot run ({error}). Install it: pip install {backend}") from None
    runner: type[Runner] = getattr(module, BACKENDS[backend])
    return runner
