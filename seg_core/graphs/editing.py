"""Look-ups and edits on an ONNX graph."""

from collections import defaultdict
from typing import Any

import numpy.typing as npt
import onnx
from onnx import NodeProto, numpy_helper


class Graph:
    """An index of the graph as it was when wrapped: wrap it anew after rewiring."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.proto = model.graph
        self.producer = {name: node for node in self.proto.node for name in node.output}
        self.consumers: dict[str, list[NodeProto]] = defaultdict(list)
        for node in self.proto.node:
            for name in node.input:
                self.consumers[name].append(node)
        self.constants = {tensor.name: tensor for tensor in self.proto.initializer}

    def nodes(self, op_type: str) -> list[NodeProto]:
        return [node for node in self.proto.node if node.op_type == op_type]

    def value(self, name: str) -> npt.NDArray[Any]:
        return numpy_helper.to_array(self.constants[name])

    def store(self, name: str, value: npt.NDArray[Any]) -> str:
        """Add or replace a constant."""
        if name not in self.constants:
            self.constants[name] = self.proto.initializer.add()
        self.constants[name].CopyFrom(numpy_helper.from_array(value, name))
        return name

    def bypass(self, replacements: dict[str, str]) -> None:
        """Feed each key's consumers from its value instead, and drop whatever that leaves unused."""
        for node in self.proto.node:
            for index, name in enumerate(node.input):
                while name in replacements:
                    name = node.input[index] = replacements[name]
        needed = {output.name for output in self.proto.output}
        for index in reversed(range(len(self.proto.node))):
            if needed.isdisjoint(self.proto.node[index].output):
                del self.proto.node[index]
            else:
                needed.update(self.proto.node[index].input)
        for index in reversed(range(len(self.proto.initializer))):
            if self.proto.initializer[index].name not in needed:
                del self.proto.initializer[index]
        del self.proto.value_info[:]
