"""The float network in float16, for runtimes that take their precision from the graph's own types."""

import numpy as np
import onnx
from onnx import TensorProto
from onnx.helper import make_node

from seg_core.graphs.editing import Graph
from seg_core.graphs.model_file import OUTPUT

_LARGEST = float(np.finfo(np.float16).max)
_DEFAULT_EPSILON = 1e-5


def use_float16(model: onnx.ModelProto) -> None:
    """For a graph without pairs whose constants are folded. The logits stay float32."""
    graph = Graph(model)
    for norm in graph.nodes("BatchNormalization"):
        _absorb_statistics(graph, norm)
    for node in graph.proto.node:
        for attribute in node.attribute:
            if (node.op_type, attribute.name, attribute.i) == ("Cast", "to", TensorProto.FLOAT):
                attribute.i = TensorProto.FLOAT16
        # Resize takes its scales in float32, whatever it resizes.
        for index, name in enumerate(node.input[:1] if node.op_type == "Resize" else node.input):
            if name in graph.constants and graph.constants[name].data_type == TensorProto.FLOAT:
                halved = np.asarray(np.clip(graph.value(name), -_LARGEST, _LARGEST), np.float16)
                node.input[index] = graph.store(f"{name}/half", halved)
    last = graph.producer[OUTPUT]
    last.output[list(last.output).index(OUTPUT)] = f"{OUTPUT}/half"
    graph.proto.node.append(make_node("Cast", [f"{OUTPUT}/half"], [OUTPUT], to=TensorProto.FLOAT))
    graph.bypass({})


def _absorb_statistics(graph: Graph, norm: onnx.NodeProto) -> None:
    """A variance can lie far outside the range of float16. The gain that it leads to does not."""
    scale, bias, mean, variance = map(graph.value, norm.input[1:])
    epsilon = next((attribute.f for attribute in norm.attribute if attribute.name == "epsilon"), _DEFAULT_EPSILON)
    gain = scale / np.sqrt(variance + epsilon)
    values = {"gain": gain, "offset": bias - gain * mean, "mean": 0 * mean, "variance": 0 * variance + 1 - epsilon}
    norm.input[1:] = [graph.store(f"{norm.output[0]}/{name}", v.astype(np.float32)) for name, v in values.items()]
