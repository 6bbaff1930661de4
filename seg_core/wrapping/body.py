"""A foreign graph in the model format's terms: our opset, float32 throughout, and bytes going in."""

from typing import Any

import numpy as np
import onnx
import onnx.version_converter
from onnx import NodeProto, TensorProto, numpy_helper
from onnx.helper import make_attribute, make_node, make_tensor_value_info

from seg_core.errors import SegError, one_line
from seg_core.graphs.editing import Graph
from seg_core.graphs.model_file import INPUT, OPSET, opset_of
from seg_core.wrapping.foreign import Foreign, set_opset
from seg_core.wrapping.normalisation import Normalisation

_PREFIX = "network/"
_OTHER_FLOATS = (TensorProto.FLOAT16, TensorProto.DOUBLE)


def body_of(foreign: Foreign, normalisation: Normalisation) -> onnx.ModelProto:
    """A new model from `image` to the foreign output, which is left as it is."""
    model = _upgraded(foreign)
    _prefix_names(model.graph)
    set_output(model, _PREFIX + foreign.output)
    _gather_constants(model)
    _use_float32(model.graph)
    _take_bytes(model, foreign, normalisation)
    return model


def set_output(model: onnx.ModelProto, name: str) -> None:
    """Make one tensor the only output, and drop what it does not need."""
    del model.graph.output[:]
    model.graph.output.add(name=name)
    Graph(model).bypass({})


def _upgraded(foreign: Foreign) -> onnx.ModelProto:
    version = opset_of(foreign.proto)
    model = onnx.helper.make_model(foreign.proto.graph, producer_name="seg_ros")
    set_opset(model, version)
    # A newer opset stays: onnx cannot convert most operators downward.
    if version >= OPSET:
        return model
    try:
        model = onnx.version_converter.convert_version(model, OPSET)
    except (RuntimeError, onnx.version_converter.ConvertError, onnx.shape_inference.InferenceError) as error:
        raise SegError(
            f"{foreign.path} cannot be converted from opset {version}: {one_line(error)}. Export it with opset {OPSET}."
        ) from error
    if version < 11:
        # Resizing was asymmetric until then, which the converter does not keep.
        for node in Graph(model).nodes("Resize"):
            kept = [attribute for attribute in node.attribute if attribute.name == "mode"]
            kept += [make_attribute("coordinate_transformation_mode", "asymmetric")]
            del node.attribute[:]
            node.attribute.extend([*kept, make_attribute("nearest_mode", "floor")])
    return model


def _prefix_names(graph: onnx.GraphProto) -> None:
    """So that none collides with ours. The quantiser also needs a name on every node."""
    for index, node in enumerate(graph.node):
        node.name, node.domain = f"{node.name or node.op_type}#{index}", ""
        for names in (node.input, node.output):
            names[:] = [name and _PREFIX + name for name in names]
    for tensor in graph.initializer:
        tensor.name = _PREFIX + tensor.name
    graph.input[0].name = _PREFIX + graph.input[0].name


def _gather_constants(model: onnx.ModelProto) -> None:
    """The quantiser takes only initialisers for weights, and exporters also use Constant and Identity nodes."""
    graph = Graph(model)
    for index, node in enumerate(list(graph.proto.node)):
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            graph.store(node.output[0], numpy_helper.to_array(node.attribute[0].t))
        elif node.op_type == "Identity" and node.input[0] in graph.constants:
            graph.store(node.output[0], graph.value(node.input[0]))
        else:
            continue
        node.output[0] = f"unused/{index}"
    graph.bypass({})


def _use_float32(graph: onnx.GraphProto) -> None:
    """Runners choose their own precision, starting from float32."""
    attributes = [(node, attribute) for node in graph.node for attribute in node.attribute]
    for tensor in (*graph.initializer, *(attribute.t for _, attribute in attributes)):
        if tensor.data_type in _OTHER_FLOATS:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float32), tensor.name))
    for node, attribute in attributes:
        if node.op_type == "Cast" and attribute.name == "to" and attribute.i in _OTHER_FLOATS:
            attribute.i = TensorProto.FLOAT


def _take_bytes(model: onnx.ModelProto, foreign: Foreign, normalisation: Normalisation) -> None:
    """The same steps as in an exported model, so that the runners' short cuts apply."""
    graph = Graph(model)
    steps: list[NodeProto] = []

    def add(op_type: str, *constants: str, **attributes: Any) -> None:
        source, name = steps[-1].output[0] if steps else INPUT, f"picture/{op_type}"
        steps.append(make_node(op_type, [source, *constants], [name], name, **attributes))

    shape = (1, 3, 1, 1) if foreign.channels_first else (3,)
    offset = np.divide(normalisation.mean, normalisation.scale).astype(np.float32).reshape(shape)
    factor = np.divide(normalisation.scale, normalisation.std).astype(np.float32).reshape(shape)
    add("Cast", to=TensorProto.FLOAT)
    if foreign.channels_first:
        add("Transpose", perm=[0, 3, 1, 2])
    add("Sub", graph.store("picture/offset", offset))
    add("Mul", graph.store("picture/factor", factor))
    if normalisation.bgr:
        add(
            "Gather", graph.store("picture/bgr", np.array([2, 1, 0], np.int64)), axis=1 if foreign.channels_first else 3
        )
    steps[-1].output[0] = graph.proto.input[0].name
    for step in reversed(steps):
        graph.proto.node.insert(0, step)
    width, height = foreign.size
    picture = make_tensor_value_info(INPUT, TensorProto.UINT8, [foreign.batch or "N", height or "H", width or "W", 3])
    graph.proto.input[0].CopyFrom(picture)
