"""What a foreign output means: its axes, and whether it holds logits, probabilities or ids."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from seg_core.arrays import Floats, Size
from seg_core.errors import SegError
from seg_core.graphs.editing import Graph
from seg_core.inference.classifier import softmax
from seg_core.wrapping.foreign import Foreign, Values

Kind = Literal["logits", "probabilities", "ids"]
KINDS: tuple[Kind, ...] = ("logits", "probabilities", "ids")
AXES = "NCHW"
CARRIERS = ("Cast", "Identity", "Squeeze", "Unsqueeze", "Reshape", "Flatten", "Transpose")
"""Operators that pass values on without changing their meaning."""

_MAP_LAYOUTS = ("NCHW", "NHWC", "NHW", "CHW", "HWC", "HW")
_MAX_STRIDE_RATIO = 1.5
_KIND_BY_OPERATOR: dict[str, Kind] = {
    **dict.fromkeys(("Softmax", "Sigmoid"), "probabilities"),
    **dict.fromkeys(("ArgMax", "Greater", "GreaterOrEqual", "Less", "Round"), "ids"),
}


@dataclass(frozen=True)
class Answer:
    kind: Kind
    layout: str
    """One of the letters N, C, H and W for each axis."""
    channels: int
    size: Size

    @property
    def is_map(self) -> bool:
        return self.size != (1, 1)

    def planes(self, values: Values) -> Values:
        """C x h x w."""
        missing, order = arrangement(self.layout)
        planes: Values = values.reshape((1,) * missing + values.shape).transpose(order)[0]
        return planes

    def labels(self, values: Values) -> Values:
        """h x w class ids, as the model's authors would read them."""
        planes = self.planes(values)
        if self.kind == "ids":
            return np.array(planes[0], np.int64)
        if self.channels == 1:
            return np.array(planes[0] > (0 if self.kind == "logits" else 0.5), np.int64)
        return np.array(planes.argmax(0))

    def scores(self, values: Values) -> Floats:
        """A classifier's probability for each class."""
        row = values.astype(np.float32).ravel()
        if self.kind == "logits":
            return softmax(np.append(0, row) if self.channels == 1 else row)
        return np.append(1 - row, row) if self.channels == 1 else row / row.sum()


def arrangement(layout: str) -> tuple[int, list[int]]:
    """How many leading axes to add, and the transposition that then gives N x C x H x W."""
    full = "".join(axis for axis in AXES if axis not in layout) + layout
    return len(AXES) - len(layout), [full.index(axis) for axis in AXES]


def read_answer(
    foreign: Foreign, graph: Graph, tensor: str, values: Values, size: Size, kind: Kind | None = None
) -> Answer:
    """`values` are those of `tensor`, for a picture of `size`."""
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise SegError(f"{foreign.path} gives values that are not finite numbers. Check the normalisation.")
    layout = _layout(foreign, values.shape, size)
    sides = dict(zip(layout, values.shape, strict=True))
    channels = sides.get("C", 1)
    kind = kind or _kind(foreign, _origin(graph, tensor), values, layout.find("C") if channels > 1 else None)
    if kind == "ids" and channels > 1:
        raise SegError(
            f"{foreign.path} gives {channels} channels of ids or yes-or-no values. Export it with its scores as output."
        )
    return Answer(kind, layout, channels, (sides.get("W", 1), sides.get("H", 1)))


def _layout(foreign: Foreign, shape: tuple[int, ...], size: Size) -> str:
    if 1 <= len(shape) <= len(AXES) and shape[0] == 1 and math.prod(shape) == max(shape) > 0:
        return "NHWC"[: len(shape) - 1] + "C" if shape[-1] > 1 else AXES[: len(shape)]

    def stride_ratio(layout: str) -> float:
        """A map covers the picture, so its stride is about the same in both directions."""
        sides = dict(zip(layout, shape, strict=False))
        if len(layout) != len(shape) or sides.get("N", 1) != 1 or not all(shape):
            return math.inf
        ratio = size[0] / sides["W"] * sides["H"] / size[1]
        return max(ratio, 1 / ratio)

    # A cube fits either order. It then has the input's.
    layout = min(_MAP_LAYOUTS if foreign.channels_first else ("NHWC", *_MAP_LAYOUTS), key=stride_ratio)
    if stride_ratio(layout) > _MAX_STRIDE_RATIO:
        raise SegError(
            f"The output '{foreign.output}' of {foreign.path} has the shape {' x '.join(map(str, shape))}, which is "
            f"neither a map of a {size[0]}x{size[1]} picture nor one score a class. Give a semantic segmenter or a "
            f"classifier, and choose among its outputs ({', '.join(foreign.outputs)}) with --tensor."
        )
    return layout


def _origin(graph: Graph, tensor: str) -> str:
    """The operator that gave the values their meaning."""
    node = graph.producer.get(tensor)
    while node is not None and node.op_type in (*CARRIERS, "Resize"):
        node = graph.producer.get(node.input[0])
    return node.op_type if node is not None else ""


def _kind(foreign: Foreign, origin: str, values: Values, class_axis: int | None) -> Kind:
    if values.dtype.kind != "f":
        return "ids"
    if origin in _KIND_BY_OPERATOR:
        return _KIND_BY_OPERATOR[origin]
    within_unit = values.min() >= 0 and values.max() <= 1
    if class_axis is not None:
        return "probabilities" if within_unit and np.allclose(values.sum(class_axis), 1, atol=0.01) else "logits"
    if within_unit or (values == values.round()).all():
        raise SegError(
            f"The one channel of {foreign.path} could hold {', '.join(KINDS[:-1])} or {KINDS[-1]}. "
            "Say which with --gives."
        )
    return "logits"
