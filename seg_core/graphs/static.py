"""A graph of fixed size, without its shape arithmetic."""

import numpy as np
import onnx
import onnxruntime as ort

from seg_core.graphs.editing import Graph

_KEPT = ("QuantizeLinear", "DequantizeLinear")


def fold_constants(model: onnx.ModelProto) -> None:
    """Store every tensor that does not depend on the pixels, apart from quantised weights.

    Sizes would overflow in float16, and old TensorRT parsers know few of the operators that compute them.
    """
    graph = Graph(model)
    known, folded = {"", *graph.constants}, []
    for node in graph.proto.node:
        if node.op_type == "Shape" or (node.op_type not in _KEPT and known.issuperset(node.input)):
            known.update(node.output)
            folded += node.output
    needed = [name for name in folded if any(known.isdisjoint(reader.output) for reader in graph.consumers[name])]
    if needed:
        values = _evaluate(model, needed)
        graph.bypass({name: graph.store(f"{name}/folded", value) for name, value in zip(needed, values, strict=True)})


def _evaluate(model: onnx.ModelProto, names: list[str]) -> list[np.ndarray]:
    asking = onnx.ModelProto()
    asking.CopyFrom(model)
    asking.graph.ClearField("output")
    asking.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = ort.InferenceSession(asking.SerializeToString(), options, providers=["CPUExecutionProvider"])
    (image,) = session.get_inputs()
    return [np.asarray(value) for value in session.run(names, {image.name: np.zeros(image.shape, np.uint8)})]
