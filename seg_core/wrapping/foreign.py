"""A foreign ONNX file as it stands: the reference that its wrapped form must agree with."""

from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
import onnx.inliner
import onnxruntime as ort
from onnx import TensorProto

from seg_core.arrays import Pixels, Size, size_of
from seg_core.errors import SegError, one_line
from seg_core.graphs.model_file import IR_VERSION, METADATA_KEY, check_plain, opset_of, read_onnx
from seg_core.wrapping.normalisation import Normalisation

Values = npt.NDArray[Any]

_INPUT_TYPES = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.DOUBLE, TensorProto.UINT8)
_INTEGER_OPERATORS = ("QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear", "QLinearConv", "ConvInteger")


class Session:
    """A graph with one input, in ONNX Runtime."""

    def __init__(self, model: onnx.ModelProto, origin: Path) -> None:
        self._origin = origin
        options = ort.SessionOptions()
        options.log_severity_level = 4
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's error types share no other base.
            raise SegError(f"ONNX Runtime cannot load {origin}: {one_line(error)}. Export it again.") from error

    def run(self, tensor: Values, output: str, size: Size) -> Values:
        try:
            (values,) = self._session.run([output], {self._session.get_inputs()[0].name: tensor})
        except Exception as error:
            raise SegError(
                f"{self._origin} does not run at {size[0]}x{size[1]}: {one_line(error)}. "
                "Pass the size that it was exported at with --size."
            ) from error
        return np.asarray(values)


class Foreign:
    def __init__(self, path: Path, output: str | None = None) -> None:
        """`output` names the tensor to use. By default it is the first, which is torchvision's `out`."""
        self.path, self.proto = path, _read(path)
        self.outputs = [value.name for value in self.proto.graph.output]
        self.output = output or next(iter(self.outputs), "")
        if self.output not in self.outputs:
            raise SegError(f"{path} has no output '{self.output}'. Its outputs are: {', '.join(self.outputs)}.")
        inputs = self.proto.graph.input
        if len(inputs) != 1:
            names = ", ".join(value.name for value in inputs)
            raise SegError(f"{path} has {len(inputs)} inputs ({names}). Export it with the picture as its only input.")
        tensor = inputs[0].type.tensor_type
        dimensions = [max(0, dimension.dim_value) for dimension in tensor.shape.dim]
        if len(dimensions) != 4 or 3 not in dimensions[1::2] or dimensions[0] > 1:
            raise SegError(
                f"{path} takes the shape {' x '.join(str(side or '?') for side in dimensions) or '?'}. "
                "Export it for N x 3 x H x W or N x H x W x 3, where N is 1 or free."
            )
        if tensor.elem_type not in _INPUT_TYPES:
            raise SegError(f"{path} takes neither floats nor uint8. Export it with a float32 input.")
        self.dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        self.channels_first = dimensions[1] == 3
        height, width = dimensions[2:] if self.channels_first else dimensions[1:3]
        self.batch: int = dimensions[0]
        """0 where it is free, as in `size`."""
        self.size: Size = width, height
        types = {tensor.elem_type, *(weights.data_type for weights in self.proto.graph.initializer)}
        self.has_halves = TensorProto.FLOAT16 in types
        self._session = Session(self.proto, path)

    def __call__(self, rgb: Pixels, normalisation: Normalisation) -> Values:
        pixels = normalisation(rgb)
        tensor = (pixels.transpose(2, 0, 1) if self.channels_first else pixels)[None].astype(self.dtype, order="C")
        return self._session.run(tensor, self.output, size_of(rgb))


def _read(path: Path) -> onnx.ModelProto:
    if not path.is_file():
        raise SegError(f"{path} is not a file. Give the path of an .onnx model.")
    proto = read_onnx(path)
    if any(entry.key == METADATA_KEY for entry in proto.metadata_props):
        raise SegError(f"{path} describes itself already. Use it as it is, or wrap the file that it was made from.")
    if proto.functions:
        try:
            proto = onnx.inliner.inline_local_functions(proto)
        except (RuntimeError, onnx.checker.ValidationError) as error:
            raise SegError(f"{path} has faulty functions: {one_line(error)}. Export it again.") from error
    check_plain(proto, path)
    if any(node.op_type in _INTEGER_OPERATORS for node in proto.graph.node):
        raise SegError(f"{path} is quantised already. Wrap the float model, and pass --calibration for INT8.")
    # Old exporters list every weight as an input too.
    weights = {tensor.name for tensor in proto.graph.initializer}
    inputs = [value for value in proto.graph.input if value.name not in weights]
    del proto.graph.input[:]
    proto.graph.input.extend(inputs)
    set_opset(proto, opset_of(proto))
    return proto


def set_opset(proto: onnx.ModelProto, version: int) -> None:
    """With the oldest IR version that will do: exporters stamp their newest, which older runtimes refuse."""
    del proto.opset_import[:]
    proto.opset_import.append(onnx.helper.make_opsetid("", version))
    proto.ir_version = max(IR_VERSION, onnx.helper.find_min_ir_version_for(proto.opset_import, ignore_unknown=True))
