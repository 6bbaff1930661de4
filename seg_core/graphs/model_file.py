"""A model is one ONNX file that describes itself. docs/model-format.md specifies it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import onnx
from google.protobuf.message import DecodeError
from pydantic import Field, field_validator, model_validator

from seg_core.arrays import UNKNOWN
from seg_core.errors import SegError
from seg_core.settings import Settings, parse
from seg_core.zoo import find_model

FORMAT_VERSION = 2
METADATA_KEY = "seg_ros"
INPUT, OUTPUT = "image", "logits"
MAX_MODEL_BYTES = 2**31 - 1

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
    classes: Annotated[list[ClassInfo], Field(min_length=1, max_length=UNKNOWN)]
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
        if self.channels > UNKNOWN:
            raise ValueError(f"a model with a void channel has at most {UNKNOWN - 1} classes")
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


def load_model(name_or_path: str | Path) -> ModelFile:
    path = find_model(name_or_path)
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise SegError(f"{path} is over 2 GiB, which no ONNX model is. Check the path.")
    try:
        proto = onnx.load_model_from_string(path.read_bytes())
    except DecodeError:
        proto = onnx.ModelProto()
    if not proto.graph.node:
        raise SegError(f"{path} is damaged or not an ONNX model. Give a file that `seg export` wrote.")
    info = _read_info(proto, path)
    _check_graph(proto, info, path)
    return ModelFile(path, info, proto)


def _read_info(proto: onnx.ModelProto, path: Path) -> ModelInfo:
    try:
        values = json.loads({entry.key: entry.value for entry in proto.metadata_props}[METADATA_KEY])
        version = values["format_version"]
    except (KeyError, TypeError, ValueError, RecursionError):
        raise SegError(
            f"{path} has no seg_ros metadata, so its classes and input scaling are unknown. "
            "Give a file that `seg export` wrote."
        ) from None
    if version not in range(1, FORMAT_VERSION + 1):
        raise SegError(
            f"{path} has model format {version}, and this release reads 1 to {FORMAT_VERSION}. Upgrade seg_ros."
        )
    return parse(ModelInfo, values, f"The metadata of {path}")


def _check_graph(proto: onnx.ModelProto, info: ModelInfo, path: Path) -> None:
    graph = proto.graph
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    tensors = [*graph.initializer, *(attribute.t for attribute in attributes)]
    nested = (onnx.AttributeProto.GRAPH, onnx.AttributeProto.SPARSE_TENSOR)
    # A runtime would open whatever file such a tensor names; subgraphs and functions could hide one.
    if any(map(onnx.external_data_helper.uses_external_data, tensors)):
        raise SegError(f"{path} points at external files. A model must be one file: export it again.")
    if proto.functions or graph.sparse_initializer or any(attribute.type in nested for attribute in attributes):
        raise SegError(f"{path} holds subgraphs, functions or sparse tensors. Export it as one plain graph.")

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
            f"(float32 N x {info.channels} x h x w), as its metadata promises. Export it again."
        )
