"""Engines joined on the GPU, with every buffer allocated once. Call all of it inside `stream.current()`."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from seg_core.runners.tensorrt.stream import Bytes, CudaError, Stream

Array = npt.NDArray[Any]

# Not trt.nptype, which in 8.5 fails under NumPy 1.24 and later.
_DTYPES: dict[str, np.dtype[Any]] = {"UINT8": np.dtype(np.uint8), "FLOAT": np.dtype(np.float32)}


class Tensor(NamedTuple):
    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class Stage:
    """An engine with one input, bound to device memory. It shares the tensors of `neighbour` that have its names."""

    def __init__(self, stream: Stream, resources: ExitStack, engine: Any, neighbour: "Stage | None" = None) -> None:
        self._stream, self._engine, self._context = stream, engine, engine.create_execution_context()
        resources.callback(self._release)
        if self._context is None:
            raise CudaError("TensorRT has no room for the network. Free some GPU memory, or set a smaller size.")
        self._tensors: dict[str, Tensor] = {}
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            shape, dtype = tuple(engine.get_tensor_shape(name)), _DTYPES[engine.get_tensor_dtype(name).name]
            if neighbour and name in neighbour._tensors:
                address = neighbour._tensors[name].address
            else:
                address = resources.enter_context(stream.device_memory(math.prod(shape) * dtype.itemsize))
            if not self._context.set_tensor_address(name, address):
                raise CudaError(f"TensorRT refused the memory for '{name}'. Its own message is above.")
            self._tensors[name] = Tensor(address, shape, dtype)
        is_input = {name: engine.get_tensor_mode(name).name == "INPUT" for name in self._tensors}
        (self.input,) = (tensor for name, tensor in self._tensors.items() if is_input[name])
        self.outputs = {name: tensor for name, tensor in self._tensors.items() if not is_input[name]}

    def enqueue(self) -> None:
        if not self._context.execute_async_v3(self._stream.handle):
            raise CudaError("TensorRT could not run the engine. Its own message is above.")

    def _release(self) -> None:
        del self._context, self._engine


class Chain:
    """One array up, the stages in turn, and the last one's outputs down."""

    def __init__(self, stream: Stream, resources: ExitStack, stages: Sequence[Stage]) -> None:
        def pin(tensor: Tensor) -> tuple[Bytes, Array]:
            raw = resources.enter_context(stream.pinned_memory(math.prod(tensor.shape) * tensor.dtype.itemsize))
            return raw, raw.view(tensor.dtype).reshape(tensor.shape)[0]

        source, results = stages[0].input, stages[-1].outputs
        sent, self._input = pin(source)
        received = {name: pin(tensor) for name, tensor in results.items()}
        self._stream, self._outputs = stream, {name: view for name, (_, view) in received.items()}

        def enqueue() -> None:
            stream.upload(source.address, sent)
            for stage in stages:
                stage.enqueue()
            for name, (raw, _) in received.items():
                stream.download(raw, results[name].address)

        # An engine's first run does set-up work that cannot be recorded.
        sent[:] = 0
        self._launch = enqueue
        self._run()
        self._launch = resources.enter_context(stream.recorded(enqueue))

    def __call__(self, array: Array) -> dict[str, Array]:
        """Without the batch axis. The results are pinned memory, which the next call overwrites."""
        np.copyto(self._input, array)
        self._run()
        return self._outputs

    def _run(self) -> None:
        try:
            self._launch()
        finally:
            # Even after a failure, no copy may still be using the buffers.
            self._stream.wait()


def run_once(stream: Stream, engine: Any, array: Array) -> dict[str, Array]:
    with ExitStack() as resources:
        outputs = Chain(stream, resources, [Stage(stream, resources, engine)])(array)
        return {name: values.copy() for name, values in outputs.items()}
