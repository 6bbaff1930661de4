"""The end of a foreign graph: cut off what our decode does faster, and turn the rest into `logits`."""

from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, TensorProto

from seg_core.arrays import Size
from seg_core.graphs.editing import Graph
from seg_core.graphs.model_file import OUTPUT
from seg_core.wrapping.answer import AXES, CARRIERS, Answer, arrangement
from seg_core.wrapping.body import set_output

_CERTAIN = 20
"""The logit of a class that an id names."""
_PROBABILITY_FLOOR = 5e-4
"""Shared among the classes, so that no logarithm is infinite, even in half precision."""


def _attribute(node: NodeProto, name: str, default: Any) -> Any:
    return next((onnx.helper.get_attribute_value(entry) for entry in node.attribute if entry.name == name), default)


def final_argmax(graph: Graph, tensor: str) -> NodeProto | None:
    node = graph.producer.get(tensor)
    while node is not None and node.op_type in CARRIERS:
        node = graph.producer.get(node.input[0])
    return node if node is not None and node.op_type == "ArgMax" else None


def _is_our_resize(node: NodeProto) -> bool:
    centres = _attribute(node, "coordinate_transformation_mode", b"half_pixel")
    linear = _attribute(node, "mode", b"nearest") == b"linear" and not _attribute(node, "antialias", 0)
    return node.op_type == "Resize" and linear and centres in (b"half_pixel", b"pytorch_half_pixel")


def cut_tail(graph: Graph, tensor: str, answer: Answer, size: Size) -> tuple[str, Answer, list[str]]:
    """The earliest tensor that decodes to the same mask, what it holds, and the steps that this cuts off."""
    kind, layout = answer.kind, answer.layout
    steps: list[str] = []
    while kind != "ids" and (node := graph.producer.get(tensor)) is not None:
        over_classes = answer.channels > 1 and _is_over_classes(node, layout)
        # A classifier's independent sigmoids would give other scores than a softmax of their logits.
        sigmoid = node.op_type == "Sigmoid" and (answer.is_map or answer.channels == 1)
        if node.op_type == "Transpose":
            order = _attribute(node, "perm", range(len(layout))[::-1])
            layout = "".join(layout[order.index(axis)] for axis in range(len(layout)))
        elif not steps and (over_classes or sigmoid):
            kind = "logits"
            steps.append(node.op_type)
        # Only logits, and only to the picture's size: anything else interpolates to another mask than ours.
        elif kind == "logits" and answer.size == size and "Resize" not in steps and _is_our_resize(node):
            steps.append(node.op_type)
        elif node.op_type != "Identity":
            break
        tensor = node.input[0]
    return tensor, Answer(kind, layout, answer.channels, answer.size), steps[::-1]


def _is_over_classes(node: NodeProto, layout: str) -> bool:
    return node.op_type in ("Softmax", "LogSoftmax") and layout[_attribute(node, "axis", -1)] == "C"


def end_in_logits(model: onnx.ModelProto, tensor: str, answer: Answer, classes: int) -> None:
    """Ids gain a void channel, for those that are no class."""
    graph = Graph(model)

    def add(op_type: str, constant: Any = None, **attributes: Any) -> None:
        nonlocal tensor
        name = f"answer/{len(graph.proto.node)}"
        inputs = [tensor] if constant is None else [tensor, graph.store(f"{name}/constant", constant)]
        graph.proto.node.append(onnx.helper.make_node(op_type, inputs, [name], name, **attributes))
        tensor = name

    def per_channel(*values: float) -> Any:
        return np.array(values, np.float32).reshape(1, -1, 1, 1)

    if answer.kind == "ids":
        add("Cast", to=TensorProto.FLOAT)
    missing, order = arrangement(answer.layout)
    if missing:
        add("Unsqueeze", np.arange(missing, dtype=np.int64))
    if order != list(range(len(AXES))):
        add("Transpose", perm=order)
    if answer.kind == "ids":
        add("Equal", per_channel(*range(classes), -1))
        add("Cast", to=TensorProto.FLOAT)
        add("Mul", per_channel(_CERTAIN))
        add("Add", per_channel(*[0] * classes, _CERTAIN / 2))
    elif answer.channels == 1:
        add("Mul", per_channel(0 if answer.kind == "logits" else -1, 1))
    if answer.kind == "probabilities":
        floor = _PROBABILITY_FLOOR / classes
        add("Add", per_channel(1 + floor, floor) if answer.channels == 1 else per_channel(floor))
        add("Log")
    if not answer.is_map:
        add("Flatten")
    set_output(model, tensor)
    outputs = Graph(model).producer[tensor].output
    outputs[list(outputs).index(tensor)] = OUTPUT
    batch = model.graph.input[0].type.tensor_type.shape.dim[0].dim_value or "N"
    shape = [batch, classes + (answer.kind == "ids"), *(("h", "w") if answer.is_map else ())]
    model.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, shape))
