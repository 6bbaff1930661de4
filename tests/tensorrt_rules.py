"""What the parser of TensorRT 8.5 refuses. TensorRT-RTX lets most of it through, so building there does not tell."""

import onnx
from onnx import TensorProto

from seg_core.graphs.editing import Graph

# Those that our graphs need, out of all that it parses.
OPERATORS = {
    *("Abs", "Add", "ArgMax", "AveragePool", "BatchNormalization", "Cast", "Clip", "Concat", "Conv"),
    *("DequantizeLinear", "Div", "Gather", "Less", "MatMul", "Max", "MaxPool", "Mul", "Pad", "QuantizeLinear"),
    *("ReduceLogSumExp", "ReduceMax", "ReduceMean", "Relu", "Reshape", "Resize", "Round", "Slice", "Softmax", "Sub"),
    *("Floor", "Transpose", "Where"),
}
FLOATS = (TensorProto.FLOAT, TensorProto.FLOAT16)


def violations(model):
    model = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    graph, outputs = Graph(model), {value.name for value in model.graph.output}
    values = [*model.graph.input, *model.graph.value_info, *model.graph.output]
    types = {value.name: value.type.tensor_type.elem_type for value in values}
    types.update({name: tensor.data_type for name, tensor in graph.constants.items()})
    if max(entry.version for entry in model.opset_import) > 17:
        yield "the opset is over 17"
    for node in model.graph.node:
        attributes = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
        source, result = types.get(node.input[0]) if node.input else None, types.get(node.output[0])
        if node.op_type not in OPERATORS:
            yield f"{node.op_type} is not known to parse"
        if source == TensorProto.UINT8 and not (node.op_type == "Cast" and result in FLOATS):
            yield "uint8 is read by something other than a cast to float"
        if result == TensorProto.UINT8 and not (node.op_type == "Cast" and source in FLOATS):
            yield "uint8 is made by something other than a cast from float"
        if result == TensorProto.UINT8 and node.output[0] not in outputs:
            yield "uint8 is inside the graph"
        if node.op_type == "Resize":
            if attributes.get("mode", b"nearest") not in (b"nearest", b"linear"):
                yield "the resize is cubic"
            if not {*node.input[1:]} <= {"", *graph.constants}:
                yield "the size of a resize is not constant"
        if node.op_type in ("QuantizeLinear", "DequantizeLinear"):
            zero_point = graph.value(node.input[2])
            if zero_point.dtype != "int8" or zero_point.any():
                yield "a pair is not symmetric int8"
