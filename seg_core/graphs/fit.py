"""One stored graph, fitted to a size, a precision and a runtime."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
from onnx import NodeProto

from seg_core.arrays import Size
from seg_core.graphs.editing import Graph
from seg_core.graphs.model_file import INPUT

_STEM = ["Cast", "Transpose", "Sub", "Mul", "QuantizeLinear", "DequantizeLinear"]


@dataclass(frozen=True)
class Pair:
    """A QuantizeLinear and one DequantizeLinear that follows it."""

    quantize: NodeProto
    dequantize: NodeProto

    @property
    def source(self) -> str:
        return str(self.quantize.input[0])

    @property
    def result(self) -> str:
        return str(self.dequantize.output[0])

    def set_range(self, graph: Graph, scale: npt.NDArray[Any], zero_point: npt.NDArray[Any]) -> None:
        # Under new names, since pairs may share their constants.
        names = [graph.store(f"{self.quantize.output[0]}/{n}", v) for n, v in (("scale", scale), ("zero", zero_point))]
        self.quantize.input[1:] = self.dequantize.input[1:] = names


def pairs(graph: Graph) -> list[Pair]:
    return [
        Pair(quantize, dequantize)
        for quantize in graph.nodes("QuantizeLinear")
        for dequantize in graph.consumers[quantize.output[0]]
    ]


def is_quantised(model: onnx.ModelProto) -> bool:
    return any(node.op_type == "QuantizeLinear" for node in model.graph.node)


def with_size(model: onnx.ModelProto, size: Size) -> onnx.ModelProto:
    """A copy for one image of this size. The runtimes then fold all the shape arithmetic."""
    fitted = onnx.ModelProto()
    fitted.CopyFrom(model)
    for dimension, value in zip(fitted.graph.input[0].type.tensor_type.shape.dim, (1, *size[::-1], 3), strict=True):
        dimension.dim_value = value
    return fitted


def drop_pairs(model: onnx.ModelProto, unwanted: Callable[[Graph, Pair], bool] = lambda *_: True) -> None:
    """Without any of its pairs, the model is the exact float network."""
    graph = Graph(model)
    graph.bypass({pair.result: pair.source for pair in pairs(graph) if unwanted(graph, pair)})


def use_unsigned_activations(model: onnx.ModelProto) -> None:
    """x86 multiplies unsigned activations by signed weights. After a ReLU, that also gains a bit."""
    graph = Graph(model)

    def never_negative(name: str) -> bool:
        node = graph.producer.get(name)
        if node is not None and node.op_type in ("QuantizeLinear", "DequantizeLinear", "MaxPool", "Resize"):
            return never_negative(node.input[0])
        return node is not None and node.op_type == "Relu"

    for pair, scale in [(p, graph.value(p.quantize.input[1])) for p in pairs(graph) if p.source not in graph.constants]:
        if never_negative(pair.source):
            pair.set_range(graph, np.array(scale * 127 / 255, np.float32), np.array(0, np.uint8))
        else:
            pair.set_range(graph, scale, np.array(128, np.uint8))
    graph.bypass({})


def use_seven_bit_weights(model: onnx.ModelProto) -> None:
    """x86 without VNNI adds two products in 16 bits, which full-range weights overflow."""
    graph = Graph(model)
    for pair in pairs(graph):
        # Depthwise kernels widen their operands first, and need the resolution most.
        if pair.source in graph.constants and graph.constants[pair.source].dims[1] > 1:
            scale, zero_point = map(graph.value, pair.quantize.input[1:])
            pair.set_range(graph, scale * np.float32(127 / 63), zero_point)
    graph.bypass({})


def normalise_along_rows(model: onnx.ModelProto, size: Size) -> None:
    """Normalise and quantise the picture in its own pixel order, as long rows.

    INT8 convolutions read that order too. As stored, the picture would be transposed to planes and back.
    """
    graph = Graph(model)
    chain = [graph.producer[name] for name in graph.consumers[INPUT][0].output]
    while len(chain) < len(_STEM) and len(readers := graph.consumers[chain[-1].output[0]]) == 1:
        chain += readers
    if [node.op_type for node in chain] != _STEM:
        return
    cast, _, subtract, multiply, _, dequantize = chain
    for node in (subtract, multiply):
        node.input[1] = graph.store(f"{node.output[0]}/row", np.tile(graph.value(node.input[1]).ravel(), size[0]))
    as_rows = graph.store("rows/shape", np.array([1, size[1], 3 * size[0]], np.int64))
    as_pixels = graph.store("pixels/shape", np.array([1, size[1], size[0], 3], np.int64))
    planes = dequantize.output[0]
    cast.input[0], subtract.input[0], dequantize.output[0] = "rows", cast.output[0], "rows/normalised"
    after = list(graph.proto.node).index(dequantize) + 1
    graph.proto.node.insert(after, onnx.helper.make_node("Transpose", ["pixels"], [planes], perm=[0, 3, 1, 2]))
    graph.proto.node.insert(after, onnx.helper.make_node("Reshape", ["rows/normalised", as_pixels], ["pixels"]))
    graph.proto.node.insert(0, onnx.helper.make_node("Reshape", [INPUT, as_rows], ["rows"]))
    graph.bypass({})


def stabilise_log_sum_exp(model: onnx.ModelProto) -> None:
    """Take the largest term out first. TensorRT exponentiates as it stands, which in float16 overflows at 11.1."""
    graph, make_node = model.graph, onnx.helper.make_node
    for index in reversed(range(len(graph.node))):
        node = graph.node[index]
        if node.op_type != "ReduceLogSumExp" or any(a.name == "keepdims" and not a.i for a in node.attribute):
            continue
        terms, total = node.input[0], node.output[0]
        largest = make_node("ReduceMax", node.input, [f"{total}/largest"])
        largest.attribute.extend(node.attribute)
        node.input[0], node.output[0] = f"{total}/shifted", f"{total}/rest"
        graph.node.insert(index + 1, make_node("Add", [f"{total}/rest", f"{total}/largest"], [total]))
        graph.node.insert(index, make_node("Sub", [terms, f"{total}/largest"], [f"{total}/shifted"]))
        graph.node.insert(index, largest)
