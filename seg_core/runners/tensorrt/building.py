"""From a graph to a serialised engine, on any version. Features are detected, since flags' bits have moved."""

import re
from typing import Any

import onnx

from seg_core.errors import SegError
from seg_core.graphs import fit
from seg_core.graphs.half import use_float16
from seg_core.graphs.static import fold_constants
from seg_core.runners import host
from seg_core.runners.availability import Precision
from seg_core.runners.tensorrt.library import logger_for

_FLAGS: dict[Precision, str] = {"int8": "INT8", "float16": "FP16"}
_TYPE_NAMES: dict[Precision, str] = {"int8": r"\bint8\b", "float16": r"\b(half|fp16)\b"}
_OTHER_BACKEND = "Try another precision, or the onnxruntime backend."


def _is_rtx(trt: Any) -> bool:
    return "rtx" in trt.__name__


def takes_precision_flags(trt: Any) -> bool:
    """Up to version 10. From 11 and in TensorRT-RTX, the graph's own types set the precision."""
    # Early releases of TensorRT-RTX list the flags without supporting them.
    return hasattr(trt.BuilderFlag, "FP16") and not _is_rtx(trt)


def fit_graph(trt: Any, model: onnx.ModelProto, precision: Precision) -> onnx.ModelProto:
    """A copy of a graph of fixed size, as this version needs it."""
    fitted = onnx.ModelProto()
    fitted.CopyFrom(model)
    if precision != "int8":
        fit.drop_pairs(fitted)
    fold_constants(fitted)
    fit.stabilise_log_sum_exp(fitted)
    if precision == "float16" and not takes_precision_flags(trt):
        use_float16(fitted)
    return fitted


def _attach_timings(config: Any, timings: bytes) -> Any:
    timing_cache = config.create_timing_cache(timings)
    if timing_cache is None or not config.set_timing_cache(timing_cache, False):  # From another GPU or driver.
        timing_cache = config.create_timing_cache(b"")
        config.set_timing_cache(timing_cache, False)
    return timing_cache


class Build:
    """One run of the builder. `timings` are the kernel timings of earlier builds, and afterwards of this one too."""

    def __init__(self, trt: Any, model: onnx.ModelProto, precision: Precision, timings: bytes) -> None:
        self._trt, self._precision = trt, precision
        builder = trt.Builder(logger_for(trt))
        explicit_batch = getattr(trt.NetworkDefinitionCreationFlag, "EXPLICIT_BATCH", None)
        network = builder.create_network(0 if explicit_batch is None else 1 << int(explicit_batch))
        # The parser owns the weights, so it must live until the build ends.
        parser = trt.OnnxParser(network, logger_for(trt))
        if not parser.parse(fit_graph(trt, model, precision).SerializeToString()):
            causes = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
            raise SegError(f"TensorRT {trt.__version__} cannot read the graph: {causes}. {_OTHER_BACKEND}")
        layers = map(network.get_layer, range(network.num_layers))
        self._graph_types = {layer.get_output(i).dtype.name for layer in layers for i in range(layer.num_outputs)}
        config = self._configure(builder.create_builder_config())
        # TensorRT-RTX times no kernels.
        timing_cache = None if _is_rtx(trt) else _attach_timings(config, timings)
        plan = builder.build_serialized_network(network, config)
        if plan is None:
            raise SegError(
                f"TensorRT {trt.__version__} could not build the engine; its own message is above. "
                f"If memory ran out, set a smaller size. {_OTHER_BACKEND}"
            )
        self.plan, self.timings = bytes(plan), b"" if timing_cache is None else bytes(timing_cache.serialize())

    def check_precision(self, engine: Any) -> None:
        """A precision flag only permits a type, so the engine must say what it got. Otherwise the graph binds it."""
        if self._precision == "float32":  # Nothing narrower was permitted.
            return
        types = self._engine_types(engine) if takes_precision_flags(self._trt) else self._graph_types
        if not re.search(_TYPE_NAMES[self._precision], " ".join(types), re.IGNORECASE):
            raise SegError(f"TensorRT built no layer in {self._precision} for this GPU. Set the precision float32.")

    def _configure(self, config: Any) -> Any:
        trt = self._trt
        # TF32 would trim float32 to the mantissa of float16.
        config.clear_flag(trt.BuilderFlag.TF32)
        if takes_precision_flags(trt):
            config.profiling_verbosity = trt.ProfilingVerbosity.DETAILED
            if self._precision in _FLAGS:
                config.set_flag(getattr(trt.BuilderFlag, _FLAGS[self._precision]))
        if _is_rtx(trt) and host.count_nvidia_gpus():
            # By default it builds for several newer GPUs at once, and not for Turing.
            config.num_compute_capabilities = 1
            config.set_compute_capability(trt.ComputeCapability.CURRENT, 0)
        return config

    def _engine_types(self, engine: Any) -> set[str]:
        report = engine.create_engine_inspector().get_engine_information(self._trt.LayerInformationFormat.JSON)
        # The key is "Format/Datatype" in older releases, and "Datatype" in newer ones.
        return set(re.findall(r'Datatype"\s*:\s*"([^"]*)"', report))
