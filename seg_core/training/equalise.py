"""Even out the channels of each activation before INT8 gives them all one range.

A few channels can be twenty times larger than the rest, which then get a handful of levels. Sums, ReLUs and resizing
let a channel's scale pass, so it can be divided where the channel is made and multiplied back where it is read.
The scales are powers of two, which leaves the float network as it was.
"""

from collections.abc import Sequence

import numpy as np
import onnx
import onnxruntime
from onnx import NodeProto

from seg_core.arrays import Floats, Pixels
from seg_core.graphs.editing import Graph
from seg_core.graphs.model_file import INPUT, OUTPUT

_SCALE_PASSES = {"Add": 2, "Relu": 1, "Resize": 1, "MaxPool": 1}
"""With the number of inputs that carry it."""
_ABSORBERS = ("Conv", "BatchNormalization")
_STRENGTH = 0.75
"""Not all the way: the same channel is small elsewhere in its stream, and its readers' kernels grow in turn."""


def _stream(graph: Graph, start: str) -> set[str]:
    """The tensors whose channels must be scaled together with those of `start`."""
    found, waiting = set(), [start]
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            for node in [*graph.consumers[name], *filter(None, [graph.producer.get(name)])]:
                if count := _SCALE_PASSES.get(node.op_type):
                    waiting += [*node.input[:count], node.output[0]]
    return found


def _ends(graph: Graph, stream: set[str]) -> tuple[list[NodeProto], list[NodeProto]] | None:
    """The nodes that make a stream and those that read it, if all of them can absorb a scale."""
    if OUTPUT in stream or not stream <= set(graph.producer):
        return None
    makers = [graph.producer[name] for name in stream if graph.producer[name].op_type not in _SCALE_PASSES]
    readers = [n for name in stream for n in graph.consumers[name] if n.op_type not in (*_SCALE_PASSES, "Shape")]
    own = all(
        node.op_type in _ABSORBERS
        and all(name in graph.constants and len(graph.consumers[name]) == 1 for name in node.input[1:])
        for node in makers + readers
    )
    return (makers, readers) if own else None


def _channel_peaks(model: onnx.ModelProto, names: list[str], pictures: Sequence[Pixels]) -> dict[str, Floats]:
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model)
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = onnxruntime.InferenceSession(exposed.SerializeToString(), providers=["CPUExecutionProvider"])
    peaks = [[np.abs(values).max((0, 2, 3)) for values in session.run(names, {INPUT: rgb[None]})] for rgb in pictures]
    return {name: np.mean([picture[index] for picture in peaks], axis=0) for index, name in enumerate(names)}


def _shrink(graph: Graph, makers: list[NodeProto], readers: list[NodeProto], scale: Floats) -> None:
    def multiply(name: str, factor: Floats) -> None:
        graph.store(name, (graph.value(name).T * factor.T).T.astype(np.float32))

    for node in makers:
        for name in node.input[1:3]:  # Kernels and bias, or gamma and beta.
            multiply(name, 1 / scale)
    for node in readers:
        if node.op_type == "Conv":
            outputs, inputs_per_group = graph.constants[node.input[1]].dims[:2]
            by_group = scale.reshape(-1, inputs_per_group)
            multiply(node.input[1], by_group.repeat(outputs // len(by_group), axis=0))
        else:
            multiply(node.input[1], scale)
            multiply(node.input[3], 1 / scale)


def equalise(model: onnx.ModelProto, pictures: Sequence[Pixels]) -> None:
    graph = Graph(model)
    streams = {frozenset(_stream(graph, node.output[0])) for node in graph.nodes("Conv")}
    scalable = [(sorted(stream), ends) for stream in streams if (ends := _ends(graph, set(stream)))]
    # What a ReLU cuts off is never stored.
    stored = [
        [name for name in stream if any(reader.op_type != "Relu" for reader in graph.consumers[name])]
        for stream, _ in scalable
    ]
    peaks = _channel_peaks(model, [name for names in stored for name in names], pictures)
    for names, (_, ends) in zip(stored, scalable, strict=True):
        excess = np.max([peaks[name] / max(np.quantile(peaks[name], 0.75), 1e-6) for name in names], axis=0)
        _shrink(graph, *ends, 2 ** np.rint(np.log2(np.maximum(excess, 1)) * _STRENGTH))
