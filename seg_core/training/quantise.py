"""Add Q/DQ pairs in the one form that TensorRT accepts: int8, symmetric, with float weights and biases kept."""

import contextlib
import io
import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path

import onnx
from onnxruntime import quantization

from seg_core.arrays import Pixels
from seg_core.graphs.editing import Graph
from seg_core.graphs.fit import Pair, drop_pairs
from seg_core.graphs.model_file import INPUT, OUTPUT

_PERCENTILE = 99.999


class _Pictures(quantization.CalibrationDataReader):
    def __init__(self, pictures: Iterable[Pixels]) -> None:
        self.feeds = ({INPUT: rgb[None]} for rgb in pictures)

    def get_next(self) -> dict[str, Pixels] | None:
        return next(self.feeds, None)


def _is_fused_away(graph: Graph, pair: Pair) -> bool:
    """Runtimes apply an activation function inside the operator before it, so nothing is stored between them."""
    readers = graph.consumers[pair.result]
    return bool(readers) and all(reader.op_type in ("Relu", "Clip") for reader in readers)


def quantise(model: onnx.ModelProto, pictures: Iterable[Pixels]) -> onnx.ModelProto:
    """`pictures` set the activation ranges, and must all have one size."""
    head = Graph(model).producer[OUTPUT]
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
        source, target = Path(scratch, "float.onnx"), Path(scratch, "int8.onnx")
        onnx.save(model, source)
        # The quantiser advises its own pre-processing, which would merge away casts that TensorRT needs.
        logging.disable(logging.WARNING)
        try:
            quantization.quantize_static(
                source,
                target,
                _Pictures(pictures),
                op_types_to_quantize=["Conv", "Add", "Resize"],
                per_channel=True,
                calibrate_method=quantization.CalibrationMethod.Percentile,
                extra_options={
                    "ActivationSymmetric": True,
                    "QuantizeBias": False,
                    "AddQDQPairToWeight": True,
                    "CalibPercentile": _PERCENTILE,
                },
            )
        finally:
            logging.disable(logging.NOTSET)
        quantised = onnx.load(target)
    # The logits stay float: rounded to 8 bits, they would tie along class boundaries.
    graph = Graph(quantised)
    next(node for node in graph.nodes("Conv") if node.name == head.name).output[0] = OUTPUT
    graph.producer[OUTPUT].output[0] = "unused"
    drop_pairs(quantised, _is_fused_away)
    return quantised
