"""Add Q/DQ pairs in the one form that TensorRT accepts: int8, symmetric, with float weights and biases kept."""

import contextlib
import io
import itertools
import logging
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import onnx
from onnxruntime import quantization

from seg_core.arrays import Pixels
from seg_core.graphs.editing import Graph
from seg_core.graphs.fit import Pair, drop_pairs, pairs
from seg_core.graphs.model_file import INPUT, OUTPUT

_PERCENTILE = 99.999


class _Pictures(quantization.CalibrationDataReader):
    def __init__(self, pictures: Iterable[Pixels], count: int) -> None:
        self.remaining = ({INPUT: rgb[None]} for rgb in pictures)
        self.feeds: Iterator[dict[str, Pixels]] = self.remaining
        self.count = count

    def __len__(self) -> int:
        return self.count

    def __bool__(self) -> bool:
        return True

    def set_range(self, start_index: int, end_index: int) -> None:
        self.feeds = itertools.islice(self.remaining, end_index - start_index)

    def get_next(self) -> dict[str, Pixels] | None:
        return next(self.feeds, None)


def _is_fused_away(graph: Graph, pair: Pair) -> bool:
    """Runtimes apply an activation function inside the operator before it, so nothing is stored between them."""
    readers = graph.consumers[pair.result]
    return bool(readers) and all(reader.op_type in ("Relu", "Clip") for reader in readers)


def _is_added_constant(graph: Graph, pair: Pair) -> bool:
    return pair.source in graph.constants and any(reader.op_type != "Conv" for reader in graph.consumers[pair.result])


def _keep_logits_float(model: onnx.ModelProto) -> None:
    """Drop every pair after the last convolutions: rounded to 8 bits, logits would tie along class boundaries."""
    graph = Graph(model)
    before_convolutions: set[str] = set()
    for node in reversed(graph.proto.node):
        if node.op_type == "Conv" or not before_convolutions.isdisjoint(node.output):
            before_convolutions.update(node.input)
    for pair in pairs(graph):
        if pair.result == OUTPUT:
            graph.producer[pair.source].output[0], pair.dequantize.output[0] = OUTPUT, "unused"
    drop_pairs(model, lambda _, pair: pair.result not in before_convolutions)


def quantise(model: onnx.ModelProto, pictures: Iterable[Pixels], count: int = 0) -> onnx.ModelProto:
    """`pictures` set the activation ranges, and must all have one size.

    Given their `count`, they are measured one by one. Otherwise all their activations are in memory at once.
    """
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
        source, target = Path(scratch, "float.onnx"), Path(scratch, "int8.onnx")
        onnx.save(model, source)
        # The quantiser advises its own pre-processing, which would merge away casts that TensorRT needs.
        logging.disable(logging.WARNING)
        try:
            quantization.quantize_static(
                source,
                target,
                _Pictures(pictures, count),
                op_types_to_quantize=["Conv", "Add", "Resize"],
                per_channel=True,
                calibrate_method=quantization.CalibrationMethod.Percentile,
                extra_options={
                    "ActivationSymmetric": True,
                    "QuantizeBias": False,
                    "AddQDQPairToWeight": True,
                    "CalibPercentile": _PERCENTILE,
                    "CalibStridedMinMax": 1 if count else None,
                },
            )
        finally:
            logging.disable(logging.NOTSET)
        quantised = onnx.load(target)
    _keep_logits_float(quantised)
    drop_pairs(quantised, lambda graph, pair: _is_fused_away(graph, pair) or _is_added_constant(graph, pair))
    return quantised
