"""The little of CUDA that running an engine needs."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager

import numpy as np
import numpy.typing as npt

from seg_core.errors import SegError

Bytes = npt.NDArray[np.uint8]
Work = Callable[[], None]


class CudaError(SegError):
    """A call to CUDA or to an engine failed."""


class Stream(ABC):
    """A stream of our own on one GPU: on the default one, TensorRT would synchronise the whole device.

    Every method but `close` must be called inside `current()`. Memory is freed when its block ends.
    """

    gpu: str
    """The GPU's name, compute capability and multiprocessors. Every Jetson Orin has the same first two."""
    handle: int

    @abstractmethod
    def current(self) -> AbstractContextManager[None]:
        """Direct the calling thread's CUDA calls to this GPU."""

    @abstractmethod
    def device_memory(self, size: int) -> AbstractContextManager[int]: ...

    @abstractmethod
    def pinned_memory(self, size: int) -> AbstractContextManager[Bytes]: ...

    @abstractmethod
    def upload(self, address: int, pinned: Bytes) -> None: ...

    @abstractmethod
    def download(self, pinned: Bytes, address: int) -> None: ...

    @abstractmethod
    def recorded(self, enqueue: Work) -> AbstractContextManager[Work]:
        """The cheapest way to enqueue the same work again. It must have run once already."""

    @abstractmethod
    def wait(self) -> None:
        """Sleep until the enqueued work is done. Synchronising the stream itself would spin a core."""

    @abstractmethod
    def close(self) -> None: ...
