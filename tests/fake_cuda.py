"""A GPU made of NumPy arrays, behind the interfaces of cuda-bindings and pycuda.

Work runs only when someone waits for it, and new memory holds rubbish. Misuse that a real GPU would punish with
undefined behaviour fails an assertion.
"""

import enum
import itertools
import threading
from collections import Counter
from types import SimpleNamespace

import numpy as np


class Gpu:
    def __init__(self, name="Orin"):
        self.name, self.multiprocessors, self.room, self.can_capture = name, 16, 2**30, True
        self.memory, self.pinned, self.streams, self.captures, self.graphs, self.events = {}, {}, {}, {}, {}, {}
        self.counts, self.calls = Counter(), []
        self.thread = threading.local()
        self._handles = itertools.count(2**40, 2**32)

    def holds_nothing(self):
        return not (self.memory or self.pinned or self.streams or self.graphs)

    def require_current(self):
        assert getattr(self.thread, "depth", 0) > 0, "this thread has not chosen the GPU"

    def register(self, table, value):
        self.require_current()
        table[handle := next(self._handles)] = value
        return handle

    def allocate(self, size):
        assert type(size) is int
        self.counts["allocations"] += 1
        return self.register(self.memory, np.full(size, 0xCD, np.uint8))

    def pin(self, size):
        self.require_current()
        self.counts["allocations"] += 1
        array = np.full(size, 0xCD, np.uint8)
        self.pinned[array.ctypes.data] = array
        return array

    def free(self, table, address):
        self.require_current()
        assert not any(self.streams.values()), "freed while work is pending"
        table.pop(address)[:] = 0xDD

    def enqueue(self, stream, work):
        self.require_current()
        assert stream in self.streams, "not a stream of our own"
        self.captures.get(stream, self.streams[stream]).append(work)

    def copy(self, direction, device, host, size, stream):
        assert host in self.pinned, "an asynchronous copy needs pinned memory"
        assert size == self.memory[device].size == self.pinned[host].size

        def work():
            self.counts[direction] += size
            pair = self.memory[device], self.pinned[host]
            np.copyto(*(pair if direction == "up" else pair[::-1]))

        self.enqueue(stream, work)

    def finish(self, stream):
        self.require_current()
        assert stream not in self.captures
        while self.streams[stream]:
            self.streams[stream].pop(0)()


class Bindings:
    """cuda.bindings.runtime. Calls are logged, so that a test can try their arguments on the real one."""

    def __init__(self, gpu):
        from cuda.bindings import runtime

        self._gpu, self._real = gpu, runtime

    def __getattr__(self, name):
        if not callable(real := getattr(self._real, name)) or isinstance(real, type):
            return real
        behaviour, errors = getattr(_Calls, name), self._real.cudaError_t

        def call(*arguments):
            self._gpu.calls.append((name, arguments))
            try:
                result = behaviour(self._gpu, *arguments)
            except _RefusedError as refused:
                return getattr(errors, str(refused)), None
            return (errors.cudaSuccess,) if result is None else (errors.cudaSuccess, result)

        return call


class _RefusedError(Exception):
    pass


def _set_device(gpu, index):
    assert index == 0
    gpu.thread.depth = 1


def _malloc(gpu, size):
    if size > gpu.room:
        raise _RefusedError("cudaErrorMemoryAllocation")
    return gpu.allocate(size)


def _memcpy(gpu, target, source, size, kind, stream):
    route = {"cudaMemcpyHostToDevice": ("up", target, source), "cudaMemcpyDeviceToHost": ("down", source, target)}
    gpu.copy(*route[kind.name], size, stream)


def _begin_capture(gpu, stream, mode):
    assert mode.name == "cudaStreamCaptureModeThreadLocal"
    gpu.captures[stream] = []


def _end_capture(gpu, stream):
    work = gpu.captures.pop(stream)
    if not gpu.can_capture:
        raise _RefusedError("cudaErrorStreamCaptureInvalidated")
    return gpu.register(gpu.graphs, work)


def _launch(gpu, graph, stream):
    gpu.counts["graph launches"] += 1
    for work in gpu.graphs[graph]:
        gpu.enqueue(stream, work)


def _create_event(gpu, flags):
    assert flags & 1, "waiting on this event would spin"
    return gpu.register(gpu.events, None)


def _destroy(table):
    def destroy(gpu, handle):
        del getattr(gpu, table)[handle]

    return destroy


_Calls = SimpleNamespace(
    cudaSetDevice=_set_device,
    cudaGetDeviceProperties=lambda gpu, index: SimpleNamespace(
        name=gpu.name.encode(), major=8, minor=7, multiProcessorCount=gpu.multiprocessors
    ),
    cudaGetLastError=lambda gpu: None,
    cudaMalloc=_malloc,
    cudaFree=lambda gpu, address: gpu.free(gpu.memory, address),
    cudaHostAlloc=lambda gpu, size, flags: gpu.pin(size).ctypes.data,
    cudaFreeHost=lambda gpu, address: gpu.free(gpu.pinned, address),
    cudaMemcpyAsync=_memcpy,
    cudaStreamCreateWithFlags=lambda gpu, flags: gpu.register(gpu.streams, []),
    cudaStreamDestroy=_destroy("streams"),
    cudaStreamBeginCapture=_begin_capture,
    cudaStreamEndCapture=_end_capture,
    cudaGraphInstantiateWithFlags=lambda gpu, graph, flags: gpu.register(gpu.graphs, gpu.graphs[graph]),
    cudaGraphLaunch=_launch,
    cudaGraphDestroy=_destroy("graphs"),
    cudaGraphExecDestroy=_destroy("graphs"),
    cudaEventCreateWithFlags=_create_event,
    cudaEventRecord=lambda gpu, event, stream: gpu.events.update({event: stream}),
    cudaEventSynchronize=lambda gpu, event: gpu.finish(gpu.events[event]),
    cudaEventDestroy=_destroy("events"),
)


def pycuda_driver(gpu):
    """pycuda.driver."""
    started = []

    class Error(Exception):
        pass

    class Flags(enum.IntFlag):
        BLOCKING_SYNC, DISABLE_TIMING = 1, 2

    class Context:
        def push(self):
            gpu.thread.depth = getattr(gpu.thread, "depth", 0) + 1

        def pop(self):
            gpu.require_current()
            gpu.thread.depth -= 1

    def device(index):
        assert started
        assert index == 0
        return SimpleNamespace(
            name=lambda: gpu.name,
            compute_capability=lambda: (8, 7),
            get_attribute={16: gpu.multiprocessors}.__getitem__,
            retain_primary_context=Context,
        )

    class Stream:
        def __init__(self):
            self.handle = gpu.register(gpu.streams, [])

        def __del__(self):
            del gpu.streams[self.handle]

    class Event:
        def __init__(self, flags):
            assert flags & Flags.BLOCKING_SYNC, "waiting on this event would spin"

        def record(self, stream):
            self._stream = stream.handle

        def synchronize(self):
            gpu.finish(self._stream)

    class Allocation:
        def __init__(self, size):
            if size > gpu.room:
                raise Error("cuMemAlloc failed: out of memory")
            self._address = gpu.allocate(size)

        def __int__(self):
            return self._address

        def free(self):
            gpu.free(gpu.memory, self._address)

    class Pagelocked:
        """Becomes the `base` of the array made from it."""

        def __init__(self, size, dtype):
            assert dtype is np.uint8
            self.__array_interface__ = gpu.pin(size).__array_interface__

        def free(self):
            gpu.free(gpu.pinned, self.__array_interface__["data"][0])

    def copy(direction, address, array, stream):
        gpu.copy(direction, address, array.ctypes.data, array.nbytes, stream.handle)

    return SimpleNamespace(
        Error=Error,
        init=lambda: started.append(True),
        Device=device,
        device_attribute=SimpleNamespace(MULTIPROCESSOR_COUNT=16),
        Stream=Stream,
        Event=Event,
        event_flags=Flags,
        mem_alloc=Allocation,
        pagelocked_empty=lambda size, dtype: np.asarray(Pagelocked(size, dtype)),
        memcpy_htod_async=lambda address, array, stream: copy("up", address, array, stream),
        memcpy_dtoh_async=lambda array, address, stream: copy("down", address, array, stream),
    )
