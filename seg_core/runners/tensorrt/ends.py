"""The graphs before and after the network: what the host does for a CPU runner, in operators that TensorRT 8.5 has."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from seg_core.arrays import UNKNOWN, Floats, Mask, Size
from seg_core.graphs.model_file import INPUT, OUTPUT
from seg_core.inference.decode import cell_of_each_pixel
from seg_core.inference.segmentation import DeviceSegmentation, Segmentation

_MASK, _CONFIDENCE, _BROKEN = "mask", "confidence", "broken"
_CERTAIN = 255


class _Writer:
    def __init__(self, name: str, element: int, shape: tuple[int, ...]) -> None:
        self._graph = helper.make_graph([], name, [helper.make_tensor_value_info(name, element, shape)], [])

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node and return its output. An input is a tensor's name, an array, or a number to broadcast."""
        output = f"{operator}{len(self._graph.node)}"
        names = [self._name(value, f"{output}/{index}") for index, value in enumerate(inputs)]
        self._graph.node.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def resize(self, planes: str, channels: int, size: Size) -> str:
        sizes = np.array([1, channels, size[1], size[0]], np.int64)
        return self("Resize", planes, "", "", sizes, mode="linear", coordinate_transformation_mode="half_pixel")

    def give_bytes(self, name: str, floats: str, shape: tuple[int, ...]) -> None:
        """TensorRT casts only floats to uint8, and only at an output."""
        self._graph.node.append(helper.make_node("Cast", [floats], [name], to=TensorProto.UINT8))
        self._graph.output.append(helper.make_tensor_value_info(name, TensorProto.UINT8, shape))

    def model(self) -> onnx.ModelProto:
        return helper.make_model(self._graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])

    def _name(self, value: Any, name: str) -> str:
        if isinstance(value, str):
            return value
        array = value if isinstance(value, np.ndarray) else np.full((1, 1, 1, 1), value, np.float32)
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return name


def _neighbours(source: int, target: int, axis: int) -> list[tuple[Floats, Floats]]:
    """Along one axis of N x H x W x 3: each new pixel's two old ones, and their weights in 2048ths."""
    position = ((np.arange(target) + 0.5) * source / target - 0.5).astype(np.float32)
    before = np.floor(position)
    shape = [target if dimension == axis else 1 for dimension in range(4)]
    return [
        (np.clip(index, 0, source - 1).astype(np.int32), np.rint(2048 * weight).reshape(shape))
        for index, weight in ((before, 1 - (position - before)), (before + 1, position - before))
    ]


def resize_graph(frame: Size, network: Size) -> onnx.ModelProto:
    """A frame to the network's input, rounded where OpenCV rounds. A plain Resize changes up to 0.4% of a mask."""
    node = _Writer("frame", TensorProto.UINT8, (1, frame[1], frame[0], 3))
    pixels, terms = node("Cast", "frame", to=TensorProto.FLOAT), []
    for rows, row_weights in _neighbours(frame[1], network[1], 1):
        lines = node("Gather", pixels, rows, axis=1)
        left, right = (
            node("Mul", node("Gather", lines, columns, axis=2), weights / 16)
            for columns, weights in _neighbours(frame[0], network[0], 2)
        )
        terms.append(node("Floor", node("Mul", node("Floor", node("Add", left, right)), row_weights / 65536)))
    resized = node("Floor", node("Mul", node("Add", node("Add", *terms), 2), 0.25))
    node.give_bytes(INPUT, resized, (1, network[1], network[0], 3))
    return node.model()


def decode_graph(logits_shape: tuple[int, ...], frame: Size, void: bool) -> onnx.ModelProto:
    """Logits to the frame's mask, the confidence at their own resolution, and whether any was not finite."""
    _, channels, height, width = logits_shape
    node = _Writer(OUTPUT, TensorProto.FLOAT, logits_shape)
    # A comparison is false for NaN. Tests such as x - x == 0 are optimised away.
    finite = node("Less", node("Abs", OUTPUT), np.finfo(np.float32).max)
    logits = node("Where", finite, OUTPUT, 0)
    broken = node("ReduceMax", node("Where", finite, 0, 1), axes=[1])
    node.give_bytes(_BROKEN, node("ReduceMax", broken, axes=[2, 3]), (1, 1, 1, 1))

    probability = node("ReduceMax", node("Softmax", logits, axis=1), axes=[1])
    confidence = node("Mul", node("Mul", probability, node("Sub", 1, broken)), _CERTAIN)
    node.give_bytes(_CONFIDENCE, node("Round", confidence), (1, 1, height, width))

    ids = node("Cast", node("ArgMax", node.resize(logits, channels, frame), axis=1), to=TensorProto.FLOAT)
    if void:
        ids = node("Where", node("Less", ids, channels - 1), ids, UNKNOWN)
    # As on the host, a cell is unknown throughout if any of its four corners is broken.
    unknown = node("MaxPool", node("Mul", broken, UNKNOWN), kernel_shape=[2, 2], pads=[0, 0, 1, 1])
    for axis, samples, pixels in ((2, height, frame[1]), (3, width, frame[0])):
        unknown = node("Gather", unknown, cell_of_each_pixel(samples, pixels), axis=axis)
    node.give_bytes(_MASK, node("Max", ids, unknown), (1, 1, frame[1], frame[0]))
    return node.model()


def as_segmentation(outputs: dict[str, Mask]) -> Segmentation:
    """From the decode graph's outputs, which it copies."""
    return DeviceSegmentation(outputs[_MASK][0].copy(), not outputs[_BROKEN].any(), outputs[_CONFIDENCE][0].copy())
