"""A stream through pycuda, which has no CUDA graphs."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from pycuda import driver

from seg_core.runners.tensorrt.stream import Bytes, CudaError, Stream, Work


@contextmanager
def _own_errors() -> Iterator[None]:
    try:
        yield
    except driver.Error as error:
        raise CudaError(f"{error}. Check the GPU and its free memory with nvidia-smi.") from None


class PyCudaStream(Stream):
    def __init__(self, index: int) -> None:
        with _own_errors():
            driver.init()
            device = driver.Device(index)
            # The one that TensorRT uses too. pycuda.autoinit would make a private one, tied to this thread.
            self._context = device.retain_primary_context()
        with self.current():
            self._stream = driver.Stream()
            self._done = driver.Event(driver.event_flags.BLOCKING_SYNC | driver.event_flags.DISABLE_TIMING)
            multiprocessors = device.get_attribute(driver.device_attribute.MULTIPROCESSOR_COUNT)
        self.gpu = "{} {}.{} {}".format(device.name(), *device.compute_capability(), multiprocessors)
        self.handle = self._stream.handle

    @contextmanager
    def current(self) -> Iterator[None]:
        with _own_errors():
            self._context.push()
            try:
                yield
            finally:
                self._context.pop()

    @contextmanager
    def device_memory(self, size: int) -> Iterator[int]:
        memory = driver.mem_alloc(size)
        try:
            yield int(memory)
        finally:
            memory.free()

    @contextmanager
    def pinned_memory(self, size: int) -> Iterator[Bytes]:
        pinned = driver.pagelocked_empty(size, np.uint8)
        try:
            yield pinned
        finally:
            pinned.base.free()

    def upload(self, address: int, pinned: Bytes) -> None:
        driver.memcpy_htod_async(address, pinned, self._stream)

    def download(self, pinned: Bytes, address: int) -> None:
        driver.memcpy_dtoh_async(pinned, address, self._stream)

    @contextmanager
    def recorded(self, enqueue: Work) -> Iterator[Work]:
        yield enqueue

    def wait(self) -> None:
        self._done.record(self._stream)
        self._done.synchronize()

    def close(self) -> None:
        with self.current():
            del self._done, self._stream
