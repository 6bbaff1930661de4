"""A stream through cuda-bindings."""

import ctypes
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from cuda.bindings import runtime

from seg_core.runners.tensorrt.stream import Bytes, CudaError, Stream, Work


def _call(name: str, *arguments: Any) -> Any:
    """The bindings raise nothing: each call returns an error code, and then any result."""
    error, *results = getattr(runtime, name)(*arguments)
    if error != runtime.cudaError_t.cudaSuccess:
        raise CudaError(f"{name} failed with {error.name}. Check the GPU and its free memory with nvidia-smi.")
    return results[0] if results else None


class BindingsStream(Stream):
    def __init__(self, index: int) -> None:
        self._index = index
        with self.current():
            properties = _call("cudaGetDeviceProperties", index)
            self._stream = _call("cudaStreamCreateWithFlags", runtime.cudaStreamNonBlocking)
            self._done = _call(
                "cudaEventCreateWithFlags", runtime.cudaEventBlockingSync | runtime.cudaEventDisableTiming
            )
        name = properties.name.partition(b"\0")[0].decode()
        self.gpu = f"{name} {properties.major}.{properties.minor} {properties.multiProcessorCount}"
        self.handle = int(self._stream)

    @contextmanager
    def current(self) -> Iterator[None]:
        _call("cudaSetDevice", self._index)
        yield

    @contextmanager
    def device_memory(self, size: int) -> Iterator[int]:
        address = _call("cudaMalloc", size)
        try:
            yield int(address)
        finally:
            _call("cudaFree", address)

    @contextmanager
    def pinned_memory(self, size: int) -> Iterator[Bytes]:
        address = _call("cudaHostAlloc", size, runtime.cudaHostAllocDefault)
        try:
            yield np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(int(address)))
        finally:
            _call("cudaFreeHost", address)

    def upload(self, address: int, pinned: Bytes) -> None:
        kind = runtime.cudaMemcpyKind.cudaMemcpyHostToDevice
        _call("cudaMemcpyAsync", address, pinned.ctypes.data, pinned.size, kind, self._stream)

    def download(self, pinned: Bytes, address: int) -> None:
        kind = runtime.cudaMemcpyKind.cudaMemcpyDeviceToHost
        _call("cudaMemcpyAsync", pinned.ctypes.data, address, pinned.size, kind, self._stream)

    @contextmanager
    def recorded(self, enqueue: Work) -> Iterator[Work]:
        try:
            graph = self._capture(enqueue)
        except CudaError as error:
            runtime.cudaGetLastError()  # Clears it.
            logging.getLogger(__name__).warning("Running without a CUDA graph, which is a little slower. %s", error)
            graph = None
        if graph is None:
            yield enqueue
            return
        try:
            yield lambda: _call("cudaGraphLaunch", graph, self._stream)
        finally:
            _call("cudaGraphExecDestroy", graph)

    def wait(self) -> None:
        _call("cudaEventRecord", self._done, self._stream)
        _call("cudaEventSynchronize", self._done)

    def close(self) -> None:
        with self.current():
            _call("cudaEventDestroy", self._done)
            _call("cudaStreamDestroy", self._stream)

    def _capture(self, enqueue: Work) -> Any:
        # Thread-local, so that another camera's thread may go on allocating.
        _call("cudaStreamBeginCapture", self._stream, runtime.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal)
        try:
            enqueue()
        finally:
            captured = _call("cudaStreamEndCapture", self._stream)
        try:
            return _call("cudaGraphInstantiateWithFlags", captured, 0)
        finally:
            _call("cudaGraphDestroy", captured)
