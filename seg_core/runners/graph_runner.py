"""What the runtimes share that take the model's graph and return its logits to the host."""

from abc import abstractmethod

import onnx

from seg_core.arrays import Size
from seg_core.graphs import fit
from seg_core.graphs.model_file import ModelFile
from seg_core.runners import host
from seg_core.runners.availability import CPU, Precision
from seg_core.runners.base import Runner, Target


class GraphRunner(Runner):
    def __init__(
        self, model: onnx.ModelProto, size: Size, precision: Precision, threads: int, device: str = CPU
    ) -> None:
        self.size = size
        fitted = fit.with_size(model, size)
        if precision != "int8":
            fit.drop_pairs(fitted)
        elif device == CPU:
            fit.use_unsigned_activations(fitted)
            fit.normalise_along_rows(fitted, size)
            if self._int8_sums_saturate():
                fit.use_seven_bit_weights(fitted)
        self._load(fitted, precision, threads, device)

    @classmethod
    def prepare(cls, model: ModelFile, size: Size, target: Target) -> Runner:
        return cls(model.proto, size, target.precision, target.threads, target.device)

    def _int8_sums_saturate(self) -> bool:
        return host.int8_sums_saturate()

    @abstractmethod
    def _load(self, model: onnx.ModelProto, precision: Precision, threads: int, device: str) -> None: ...
