"""TensorRT as each major version shapes it, computing with ONNX Runtime on a fake GPU."""

import enum
import json
import sys
from contextlib import contextmanager
from types import ModuleType, SimpleNamespace

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from fake_cuda import Bindings, Gpu, pycuda_driver
from tensorrt_rules import violations

from seg_core.runners import host

VERSIONS = ("8.5.2.2", "10.3.0", "11.1.0")
DataType = enum.Enum("DataType", {"FLOAT": 1, "UINT8": 2, "INT8": 3, "INT32": 6, "INT64": 7, "BOOL": 9, "HALF": 10})
"""With ONNX's numbers."""
Mode = enum.Enum("TensorIOMode", "INPUT OUTPUT")
_DESCRIPTIONS = {"FLOAT": "FP32", "HALF": "FP16", "INT8": "Int8", "UINT8": "UInt8"}


def _types(model):
    graph = onnx.shape_inference.infer_shapes(model).graph
    return {DataType(value.type.tensor_type.elem_type) for value in (*graph.value_info, *graph.output)}


def _exponentiate_naively(model):
    """As the real parser expands ReduceLogSumExp."""
    for index, node in reversed(list(enumerate(model.graph.node))):
        if node.op_type == "ReduceLogSumExp":
            exp = onnx.helper.make_node("Exp", node.input[:1], [f"{node.output[0]}/exp"])
            node.op_type, node.input[0] = "ReduceLogSum", exp.output[0]
            model.graph.node.insert(index, exp)


class Engine:
    def __init__(self, trt, model, types):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        # Fused, symmetric INT8 would saturate on some CPUs.
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._trt, self._types = trt, types
        self._session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        (source,) = self._session.get_inputs()
        feed = {source.name: np.zeros(source.shape, np.uint8 if "uint8" in source.type else np.float32)}
        self._input = source.name
        # Outputs first: the real order is not promised.
        self._tensors = {**self._compute(feed), **feed}
        self.num_io_tensors = len(self._tensors)

    def _compute(self, feed):
        names = [output.name for output in self._session.get_outputs()]
        return dict(zip(names, self._session.run(names, feed), strict=True))

    def get_tensor_name(self, index):
        return list(self._tensors)[index]

    def get_tensor_mode(self, name):
        return Mode.INPUT if name == self._input else Mode.OUTPUT

    def get_tensor_shape(self, name):
        return list(self._tensors[name].shape)

    def get_tensor_dtype(self, name):
        return DataType(onnx.helper.np_dtype_to_tensor_dtype(self._tensors[name].dtype))

    def create_engine_inspector(self):
        def layer(name):
            old = self._trt.major == 8
            text = f"Row major linear {_DESCRIPTIONS.get(name, name)} format" if old else name.title()
            return {"Name": "layer", "Outputs": [{self._trt.type_key: text}]}

        layers = ["layer"] if self._types is None else [layer(name) for name in self._types]
        return SimpleNamespace(
            get_engine_information=lambda form: form.name == "JSON" and json.dumps({"Layers": layers})
        )

    def create_execution_context(self):
        gpu, addresses, warm = self._trt.gpu, {}, []
        gpu.require_current()

        def view(name):
            return gpu.memory[addresses[name]].view(self._tensors[name].dtype).reshape(self._tensors[name].shape)

        def set_tensor_address(name, address):
            assert name not in addresses, "a recorded graph would keep the old address"
            addresses[name] = address
            return type(address) is int and address % 256 == 0

        def run():
            for name, values in self._compute({self._input: view(self._input)}).items():
                view(name)[:] = self._trt.distort(name, values)

        def execute_async_v3(stream):
            assert warm or stream not in gpu.captures, "the first run cannot be captured"
            warm.append(True)
            gpu.enqueue(stream, run)
            return addresses.keys() == self._tensors.keys()

        return SimpleNamespace(set_tensor_address=set_tensor_address, execute_async_v3=execute_async_v3)


class FakeTensorRt(ModuleType):
    """The module. Tests may replace `distort`, `during_build`, `honours_flags`, `revision` and `type_key`."""

    LayerInformationFormat = enum.Enum("LayerInformationFormat", "ONELINE JSON")
    ProfilingVerbosity = enum.Enum("ProfilingVerbosity", "LAYER_NAMES_ONLY DETAILED")

    class Logger:
        ERROR = 1

        def __init__(self, severity):
            assert severity == self.ERROR

    def __init__(self, version, gpu):
        super().__init__("tensorrt")
        self.__version__, self.major, self.gpu = version, int(version.split(".")[0]), gpu
        flags = {8: "EXPLICIT_BATCH", 10: "EXPLICIT_BATCH STRONGLY_TYPED", 11: "STRONGLY_TYPED"}[self.major]
        self.NetworkDefinitionCreationFlag = enum.IntEnum("NetworkDefinitionCreationFlag", flags, start=0)
        self.BuilderFlag = enum.Enum("BuilderFlag", "TF32" if self.major == 11 else "FP16 INT8 TF32")
        self.distort, self.during_build = lambda name, values: values, lambda: None
        self.honours_flags, self.revision, self.type_key = True, 0, "Format/Datatype"
        self.builds = []
        """For each, the name of the graph's last output, and the timings that it started with."""

    def _stamp(self):
        return f"{self.__version__} {self.gpu.name} {self.revision}"

    def Builder(self, logger):  # noqa: N802
        assert isinstance(logger, self.Logger)
        self.gpu.require_current()
        return SimpleNamespace(
            create_network=lambda flags: SimpleNamespace(flags=flags, num_layers=0),
            create_builder_config=lambda: _Config(self),
            build_serialized_network=self._build,
        )

    def OnnxParser(self, network, logger):  # noqa: N802
        parser = SimpleNamespace(num_errors=0)

        def parse(serialised):
            network.model = model = onnx.load_from_string(serialised)
            errors = list(violations(model))
            if self.major == 8 and not network.flags & 1:
                errors.append("the network has an implicit batch dimension")
            parser.num_errors, parser.get_error = len(errors), errors.__getitem__
            tensors = [SimpleNamespace(dtype=dtype) for dtype in _types(model)]
            layer = SimpleNamespace(num_outputs=len(tensors), get_output=tensors.__getitem__)
            network.num_layers, network.get_layer = 1, [layer].__getitem__
            return not errors

        parser.parse = parse
        return parser

    def _build(self, network, config):
        self.during_build()
        flags, types = {flag.name for flag in config.flags}, {dtype.name for dtype in _types(network.model)}
        assert "TF32" not in flags, "float32 would not be float32"
        if self.major < 11 and "INT8" in types and "INT8" not in flags:
            return None
        if self.major < 11:
            types = (types - {"HALF"}) | ({"HALF"} if "FP16" in flags and self.honours_flags else set())
        self.builds.append((network.model.graph.output[-1].name, config.timings.content))
        config.timings.content = f"{self._stamp()}: {len(self.builds)} builds".encode()
        _exponentiate_naively(network.model)
        detailed = config.profiling_verbosity == self.ProfilingVerbosity.DETAILED
        header = json.dumps([self._stamp(), sorted(types) if detailed else None])
        return memoryview(header.encode() + b"\n" + network.model.SerializeToString())

    def Runtime(self, logger):  # noqa: N802
        def deserialize_cuda_engine(plan):
            self.gpu.require_current()
            header, _, model = plan.partition(b"\n")
            stamp, types = json.loads(header)
            return Engine(self, model, types) if stamp == self._stamp() else None

        return SimpleNamespace(deserialize_cuda_engine=deserialize_cuda_engine)


class _Config:
    __slots__ = ("_trt", "flags", "profiling_verbosity", "timings")

    def __init__(self, trt):
        self._trt, self.flags, self.profiling_verbosity = trt, {trt.BuilderFlag.TF32}, None

    def set_flag(self, flag):
        self.flags.add(self._trt.BuilderFlag(flag))

    def clear_flag(self, flag):
        self.flags.discard(self._trt.BuilderFlag(flag))

    def create_timing_cache(self, content):
        cache = SimpleNamespace(content=bytes(content))
        cache.serialize = lambda: memoryview(cache.content)
        return cache

    def set_timing_cache(self, cache, ignore_mismatch):
        if fits := ignore_mismatch or not cache.content or cache.content.startswith(self._trt._stamp().encode()):
            self.timings = cache
        return fits


@contextmanager
def fake_gpu(cache, version="10.3.0", memory="cuda-bindings", name="Orin"):
    """A computer with one GPU, this TensorRT and this one library for its memory. Yields the module."""
    gpu = Gpu(name)
    trt = FakeTensorRt(version, gpu)
    modules = {
        "tensorrt": trt,
        "cuda.bindings": SimpleNamespace(runtime=Bindings(gpu)) if memory == "cuda-bindings" else None,
        "pycuda": SimpleNamespace(driver=pycuda_driver(gpu)) if memory == "pycuda" else None,
    }

    def forget_streams():
        for library in ("bindings", "pycuda"):
            sys.modules.pop(f"seg_core.runners.tensorrt.{library}_stream", None)

    with pytest.MonkeyPatch.context() as patch:
        for module_name, module in modules.items():
            patch.setitem(sys.modules, module_name, module)
        patch.setattr(host, "count_nvidia_gpus", lambda: 1)
        patch.setenv("SEG_ENGINE_CACHE", str(cache))
        forget_streams()
        try:
            yield trt
        finally:
            forget_streams()
