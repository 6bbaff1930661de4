"""OpenVINO, on the CPU or on another device by name."""

import os
from typing import Any

import numpy as np
import onnx
import openvino as ov

from seg_core.arrays import Floats, Pixels
from seg_core.errors import SegError
from seg_core.runners import host
from seg_core.runners.availability import CPU, Availability, Precision
from seg_core.runners.graph_runner import GraphRunner

_CAPABILITIES: dict[Precision, str] = {"float16": "FP16", "int8": "INT8", "float32": "FP32"}
_VNNI_UNDER_CAP = {"SSE41": (), "AVX": (), "AVX2": (), "AVX512_CORE": (), "AVX2_VNNI": ("avxvnni",)}
_CORE = ov.Core()
"""One for the process. Each core installs its own signal stack, and restores the previous one when it is freed.
Freed out of order, they leave the next signal to be written into freed memory."""


class OpenVinoRunner(GraphRunner):
    @staticmethod
    def probe(accelerators: bool) -> Availability:
        offers: dict[str, tuple[Precision, ...]] = {CPU: ("int8", "float32")}
        if accelerators:
            for device in sorted(set(_CORE.available_devices) - {"CPU"}):
                capabilities = _CORE.get_property(device, "OPTIMIZATION_CAPABILITIES")
                offers[device.lower()] = tuple(name for name, word in _CAPABILITIES.items() if word in capabilities)
        return Availability(ov.__version__.partition("-")[0], offers)

    def _int8_sums_saturate(self) -> bool:
        # oneDNN, which does OpenVINO's convolutions, can be told to use less than the processor has.
        cap = os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA", "")
        return host.int8_sums_saturate(_VNNI_UNDER_CAP.get(cap.upper(), host.VNNI))

    def _load(self, model: onnx.ModelProto, precision: Precision, threads: int, device: str) -> None:
        # Left alone, it computes in bfloat16 on some CPUs, and pins every process to the same cores.
        floats = ov.Type.f32 if device == CPU or precision == "float32" else ov.Type.f16
        settings: dict[str, Any] = {"INFERENCE_PRECISION_HINT": floats, "PERFORMANCE_HINT": "LATENCY"}
        if device == CPU:
            settings.update(ENABLE_CPU_PINNING=False, INFERENCE_NUM_THREADS=threads)
        compiled = _CORE.compile_model(_CORE.read_model(model.SerializeToString()), device.upper(), settings)
        if (built := compiled.get_property("INFERENCE_PRECISION_HINT")) != floats:
            raise SegError(
                f"OpenVINO computes in {built.get_type_name()} on {device}, though {precision} needs "
                f"{floats.get_type_name()}. Choose another precision or device."
            )
        self._request = compiled.create_infer_request()
        self._logits_shape = tuple(compiled.output().shape)

    def logits(self, rgb: Pixels) -> Floats:
        logits = np.empty(self._logits_shape, np.float32)
        self._request.set_output_tensor(ov.Tensor(logits, shared_memory=True))
        self._request.infer(rgb[None], share_inputs=True, share_outputs=True)
        return logits.reshape(self._logits_shape[1:])
