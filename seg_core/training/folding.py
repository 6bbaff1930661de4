"""Fold batch normalisation into convolutions.

The exporter folds a convolution's own BN. A decoder unit's leading BN follows a sum of resized maps instead.
Sums and bilinear resizing are linear, so its scale moves back through them into each convolution.
"""

import numpy as np
import onnx
from onnx import NodeProto

from seg_core.graphs.editing import Graph


def _feeding_convolutions(graph: Graph, name: str) -> list[NodeProto] | None:
    """The convolutions that `name` is the sum of; None if there is more to it, or if others read them too."""
    node = graph.producer.get(name)
    if node is None or sum(consumer.op_type != "Shape" for consumer in graph.consumers[name]) != 1:
        return None
    if node.op_type == "Conv":
        return [node]
    if node.op_type == "Resize":
        return _feeding_convolutions(graph, node.input[0])
    if node.op_type == "Add":
        left, right = (_feeding_convolutions(graph, term) for term in node.input)
        return left + right if left and right else None
    return None


def _give_each_convolution_its_own_weights(model: onnx.ModelProto) -> None:
    """A pyramid's levels share weights, but each use is scaled by another BN."""
    graph = Graph(model)
    # The exporter stores equal constants once, and copies them with Identity nodes.
    for node in graph.nodes("Identity"):
        if node.input[0] in graph.constants:
            graph.store(node.output[0], graph.value(node.input[0]))
            graph.proto.node.remove(node)
    for node in graph.nodes("Conv"):
        weights = node.input[1]
        if weights in graph.constants and graph.consumers[weights][0].output != node.output:
            node.input[1] = graph.store(f"{node.output[0]}/weights", graph.value(weights))


def fold_batch_norms(model: onnx.ModelProto) -> None:
    _give_each_convolution_its_own_weights(model)
    graph = Graph(model)
    folded = {}
    for norm in graph.nodes("BatchNormalization"):
        convolutions = _feeding_convolutions(graph, norm.input[0])
        if convolutions is None:
            continue
        gamma, beta, mean, variance = map(graph.value, norm.input[1:])
        scale = gamma / np.sqrt(variance + np.float32(onnx.helper.get_node_attr_value(norm, "epsilon")))
        for convolution in convolutions:
            weights = convolution.input[1]
            bias = scale * (graph.value(convolution.input[2]) if len(convolution.input) > 2 else 0)
            if convolution is convolutions[-1]:
                bias = bias + beta - scale * mean
            graph.store(weights, graph.value(weights) * scale[:, None, None, None])
            convolution.input[2:] = [graph.store(f"{weights}/bias", bias)]
        folded[norm.output[0]] = norm.input[0]
    graph.bypass(folded)
