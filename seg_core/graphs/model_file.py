"""A model is one ONNX file that describes itself. docs/model-format.md specifies it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import onnx
from google.protobuf.message import DecodeError, Message
from pydantic import Field, field_validator, model_validator

from seg_core.arrays import UNKNOWN
from seg_core.errors import SegError
from seg_core.settings import Settings, parse
from seg_core.zoo import find_model

FORMAT_VERSION = 2
METADATA_KEY = "seg_ros"
INPUT, OUTPUT = "image", "logits"
MAX_MODEL_BYTES = 2**31 - 1
OPSET, IR_VERSION = 17, 8
"""The newest that TensorRT 8.5 reads."""
_STANDARD_DOMAINS = ("", "ai.onnx")

_Byte = Annotated[int, Field(ge=0, le=255)]
_Side = Annotated[int, Field(ge=32, le=4096)]


class ClassInfo(Settings):
    id: int
    name: str
    colour: tuple[_Byte, _Byte, _Byte]


class ModelInfo(Settings):
    format_version: int
    task: Literal["segmentation", "classification"]
    """A segmenter's logits are N x C x h x w, a classifier's N x C."""
    name: str
    classes: Annotated[list[ClassInfo], Field(min_length=1)]
    void: bool = False
    """Whether one more output channel follows the classes, for whatever is none of them."""
    native_size: tuple[_Side, _Side]
    """Width and height. Frames are scaled to about this many pixels."""
    fixed_size: bool = False
    """Whether the graph takes `native_size` and no other."""
    trained_on: list[str]
    """Labelled splits, as <data set>/<split>. A score on one of them flatters the model."""
    provenance: dict[str, str]
    credits: list[str]
    terms: str

    @field_validator("classes")
    @classmethod
    def _in_channel_order(cls, classes: list[ClassInfo]) -> list[ClassInfo]:
        if [entry.id for entry in classes] != list(range(len(classes))):
            raise ValueError("the ids must count up from 0, in the order of the output channels")
        return classes

    @model_validator(mode="after")
    def _room_for_void(self) -> "ModelInfo":
        if self.void and self.format_version < 2:
            raise ValueError("a void channel needs model format 2")
        if self.task == "segmentation" and self.channels > UNKNOWN:
            raise ValueError(f"a segmenter has at most {UNKNOWN} classes, or at most {UNKNOWN - 1} classes and void")
        return self

    @property
    def channels(self) -> int:
        return len(self.classes) + self.void

    @property
    def class_names(self) -> list[str]:
        return [entry.name for entry in self.classes]


@dataclass(frozen=True)
class ModelFile:
    path: Path
    info: ModelInfo
    proto: onnx.ModelProto


def describe(proto: onnx.ModelProto, info: ModelInfo) -> None:
    onnx.helper.set_model_props(proto, {METADATA_KEY: info.model_dump_json()})


def opset_of(proto: onnx.ModelProto) -> int:
    return max((entry.version for entry in proto.opset_import if entry.domain in _STANDARD_DOMAINS), default=0)


def load_model(name_or_path: str | Path) -> ModelFile:
    path = find_model(name_or_path)
    proto = read_onnx(path)
    info = _read_info(proto, path)
    check_plain(proto, path)
    _check_signature(proto, info, path)
    return ModelFile(path, info, proto)


def read_onnx(path: Path) -> onnx.ModelProto:
    """Any ONNX file that is whole and stands alone. No other file is opened."""
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise SegError(f"{path} is over 2 GiB, which no ONNX model is. Check the path.")
    try:
        proto = onnx.load_model_from_string(path.read_bytes())
    except DecodeError:
        proto = onnx.ModelProto()
    # The opset is stored after the graph, so a file that was cut between the two still parses.
    if not proto.graph.node or not proto.opset_import:
        raise SegError(f"{path} is damaged, cut short or not an ONNX model. Copy or export it again.")
    if opset_of(proto) > onnx.defs.onnx_opset_version():
        raise SegError(
            f"{path} uses opset {opset_of(proto)}, and the installed onnx reads up to "
            f"{onnx.defs.onnx_opset_version()}. Upgrade onnx, or export the model with opset {OPSET}."
        )
    if _points_outside(proto):
        raise SegError(
            f"{path} points at external files, and a model must be one file. Export it again with its weights "
            "inside (in PyTorch, external_data=False), or, if you trust it, join it: onnx.save(onnx.load(old), new)."
        )
    return proto


def _points_outside(message: Message) -> bool:
    """A runtime would open whatever file a tensor names, however deep in the model it lies."""
    if isinstance(message, onnx.TensorProto):
        return bool(message.external_data) or message.data_location == onnx.TensorProto.EXTERNAL
    fields = [value for field, value in message.ListFields() if field.message_type]
    return any(_points_outside(part) for value in fields for part in ([value] if isinstance(value, Message) else value))


def check_plain(proto: onnx.ModelProto, path: Path) -> None:
    graph = proto.graph
    # A runtime's own operators run nowhere else, and some of them load files.
    if custom := [node for node in graph.node if node.domain not in _STANDARD_DOMAINS]:
        raise SegError(
            f"{path} uses the operator {custom[0].domain}.{custom[0].op_type}, which is not standard ONNX. "
            "Export it again, without optimising it for a runtime."
        )
    nested = (onnx.AttributeProto.GRAPH, onnx.AttributeProto.SPARSE_TENSOR)
    attributes = (attribute for node in graph.node for attribute in node.attribute)
    if proto.functions or graph.sparse_initializer or any(attribute.type in nested for attribute in attributes):
        raise SegError(
            f"{path} holds subgraphs, functions or sparse tensors. Export it as one plain graph; "
            "a fixed input size often removes an If."
        )


def _read_info(proto: onnx.ModelProto, path: Path) -> ModelInfo:
    try:
        values = json.loads({entry.key: entry.value for entry in proto.metadata_props}[METADATA_KEY])
        version = values["format_version"]
    except (KeyError, TypeError, ValueError, RecursionError):
        raise SegError(
            f"{path} has no seg_ros metadata, so its classes and input scaling are unknown. "
            "Give a file that `seg export` wrote, or describe this one with `seg wrap`."
        ) from None
    if version not in range(1, FORMAT_VERSION + 1):
        raise SegError(
            f"{path} has model format {version}, and this release reads 1 to {FORMAT_VERSION}. Upgrade seg_ros."
        )
    return parse(ModelInfo, values, f"The metadata of {path}")


def _check_signature(proto: onnx.ModelProto, info: ModelInfo, path: Path) -> None:
    graph = proto.graph

    def signature(value: onnx.ValueInfoProto, rank: int, channel_axis: int) -> tuple[str, int, int]:
        tensor = value.type.tensor_type
        return (
            value.name,
            tensor.elem_type,
            tensor.shape.dim[channel_axis].dim_value if len(tensor.shape.dim) == rank else 0,
        )

    rank = 4 if info.task == "segmentation" else 2
    found = [signature(value, 4, 3) for value in graph.input] + [signature(value, rank, 1) for value in graph.output]
    if found != [(INPUT, onnx.TensorProto.UINT8, 3), (OUTPUT, onnx.TensorProto.FLOAT, info.channels)]:
        raise SegError(
            f"{path} does not take '{INPUT}' (uint8 N x H x W x 3) and give '{OUTPUT}' "
            f"(float32 N x {info.channels}{' x h x w' * (rank == 4)}), as its metadata promises. Export it again."
        )
