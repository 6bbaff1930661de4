"""The TensorRT runner: a uint8 frame goes up, and a uint8 mask comes down.

Resizing, the network and the decode are three engines, joined on the GPU. The network's takes minutes to build,
and so serves every frame size; the other two take seconds, and stay in float32.
"""

import weakref
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import cached_property, partial
from typing import Any

import onnx

from seg_core.arrays import Floats, Pixels, Size, size_of
from seg_core.graphs import fit
from seg_core.graphs.model_file import OUTPUT, ModelFile
from seg_core.inference.segmentation import Segmentation
from seg_core.runners import host
from seg_core.runners.availability import CUDA, Availability, Precision
from seg_core.runners.base import Runner, Target
from seg_core.runners.tensorrt import acceptance, ends
from seg_core.runners.tensorrt.cache import EngineCache
from seg_core.runners.tensorrt.execution import Chain, Stage, run_once
from seg_core.runners.tensorrt.library import MissingError, import_tensorrt, open_stream, start_runtime
from seg_core.runners.tensorrt.stream import Stream

_KEPT_FRAME_SIZES = 4

_Chains = dict[Size, tuple[Chain, ExitStack]]


def _release(stream: Stream, chains: _Chains, resources: ExitStack, _outliving: EngineCache) -> None:
    with stream.current():
        for _, own in chains.values():
            own.close()
        resources.close()
    stream.close()


class TensorRtRunner(Runner):
    def __init__(self, model: ModelFile, size: Size, target: Target) -> None:
        self.size = size
        self._stream = open_stream(int(target.device.partition(":")[2]))
        self._resources = ExitStack()
        self._chains: _Chains = {}
        with self._stream.current():
            self._cache = EngineCache(import_tensorrt(), self._stream.gpu, target.activity)
            release = weakref.finalize(self, _release, self._stream, self._chains, self._resources, self._cache)
            release.atexit = False  # A worker may still be using the GPU then.
            engine = self._engine(
                f"{model.info.name} at {size[0]}x{size[1]} in {target.precision}",
                fit.with_size(model.proto, size),
                target.precision,
                partial(acceptance.check_network, model=model.proto, size=size, target=target),
            )
            self._network = Stage(self._stream, self._resources, engine)

    @staticmethod
    def probe(accelerators: bool) -> Availability:
        # First, because some of TensorRT's packages crash without a driver.
        if not (gpus := host.count_nvidia_gpus()):
            return Availability("", {}, *host.NO_GPU)
        version = ""
        try:
            trt = import_tensorrt()
            version = trt.__version__
            with closing(open_stream(0)) as stream, stream.current():
                start_runtime(trt)
        except MissingError as missing:
            return Availability(version, {}, missing.reason, missing.fix)
        return Availability(version, {f"{CUDA}:{index}": ("float16", "int8", "float32") for index in range(gpus)})

    @classmethod
    def prepare(cls, model: ModelFile, size: Size, target: Target) -> Runner:
        return cls(model, size, target)

    def logits(self, rgb: Pixels) -> Floats:
        return self.pinned_logits(rgb).copy()

    def pinned_logits(self, rgb: Pixels) -> Floats:
        """Valid until the next call, and while this runner lives."""
        with self._stream.current():
            return self._bare_network(rgb)[OUTPUT]

    def segment(self, rgb: Pixels, void: bool) -> Segmentation:
        frame = size_of(rgb)
        with self._stream.current():
            chain, resources = self._chains.pop(frame) if frame in self._chains else self._join(frame, void)
            self._chains[frame] = chain, resources
            if len(self._chains) > _KEPT_FRAME_SIZES:
                self._chains.pop(next(iter(self._chains)))[1].close()
            return ends.as_segmentation(chain(rgb))

    @cached_property
    def _bare_network(self) -> Chain:
        return Chain(self._stream, self._resources, [self._network])

    def _join(self, frame: Size, void: bool) -> tuple[Chain, ExitStack]:
        with ExitStack() as resources:

            def stage(job: str, graph: onnx.ModelProto, check: Callable[[acceptance.Run], None]) -> Stage:
                engine = self._engine(f"{job} {frame[0]}x{frame[1]} frames", graph, "float32", check)
                return Stage(self._stream, resources, engine, self._network)

            stages, shape = [self._network], self._network.outputs[OUTPUT].shape
            if frame != self.size:
                check = partial(acceptance.check_resize, frame=frame, network=self.size)
                stages.insert(0, stage("resizing", ends.resize_graph(frame, self.size), check))
            check = partial(acceptance.check_decode, logits_shape=shape, frame=frame, void=void)
            stages.append(stage("the masks of", ends.decode_graph(shape, frame, void), check))
            return Chain(self._stream, resources, stages), resources.pop_all()

    def _engine(
        self, title: str, graph: onnx.ModelProto, precision: Precision, check: Callable[[acceptance.Run], None]
    ) -> Any:
        return self._cache.engine(title, graph, precision, lambda new: check(partial(run_once, self._stream, new)))
