"""ONNX Runtime, on the CPU or through CUDA."""

from typing import Any

import onnx
import onnxruntime as ort

from seg_core.arrays import Floats, Pixels
from seg_core.errors import SegError
from seg_core.graphs.fit import stabilise_log_sum_exp
from seg_core.graphs.half import use_float16
from seg_core.graphs.model_file import INPUT
from seg_core.graphs.static import fold_constants
from seg_core.runners import host
from seg_core.runners.availability import CPU, CUDA, PIP, Availability, Precision
from seg_core.runners.graph_runner import GraphRunner

_ON_CPU, _ON_CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_GPU_BUILD = "'onnxruntime-gpu[cuda,cudnn]'"
_TRIAL = '<ir_version: 8, opset_import: ["" : 17]> trial (float[1] x) => (float[1] y) { y = Relu (x) }'


def _open_session(model: onnx.ModelProto, threads: int, device: str) -> Any:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Threads may spin between the layers of one frame, but never between frames.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if device == CPU:
        return ort.InferenceSession(model.SerializeToString(), options, providers=[_ON_CPU])
    # TF32 would trim float32 to the mantissa of float16.
    cuda = {"device_id": int(device.partition(":")[2]), "use_tf32": 0}
    session = ort.InferenceSession(model.SerializeToString(), options, providers=[(_ON_CUDA, cuda)])
    # With a library missing, it only warns and carries on without CUDA.
    if _ON_CUDA not in session.get_providers():
        raise SegError(
            f"ONNX Runtime could not load CUDA or cuDNN, and would run on the CPU. Run: {PIP} install {_GPU_BUILD}"
        )
    session.disable_fallback()
    return session


def _working_gpus() -> list[str]:
    """CUDA is listed as available even where it cannot load, so only a session tells."""
    if hasattr(ort, "preload_dlls"):  # From 1.21, this finds the CUDA libraries that pip installed.
        ort.preload_dlls()
    gpus: list[str] = []
    for index in range(host.count_nvidia_gpus()):
        try:
            _open_session(onnx.parser.parse_model(_TRIAL), 1, f"{CUDA}:{index}")
        except Exception:  # Its error types share no other base.
            continue
        gpus.append(f"{CUDA}:{index}")
    return gpus


class OnnxRuntimeRunner(GraphRunner):
    @staticmethod
    def probe(accelerators: bool) -> Availability:
        offers: dict[str, tuple[Precision, ...]] = {CPU: ("int8", "float32")}
        if not accelerators:
            return Availability(ort.__version__, offers)
        if not host.count_nvidia_gpus():
            return Availability(ort.__version__, offers, *host.NO_GPU)
        if _ON_CUDA not in ort.get_available_providers():
            if not host.IS_X86:  # PyPI's GPU build is not for a Jetson, so the swap would leave none that works.
                return Availability(ort.__version__, offers)
            # Not --force-reinstall, which would also move to NumPy 2.
            fix = f"{PIP} uninstall -y onnxruntime onnxruntime-gpu && {PIP} install {_GPU_BUILD}"
            return Availability(ort.__version__, offers, "This build of ONNX Runtime has no CUDA", fix)
        if not (gpus := _working_gpus()):
            return Availability(ort.__version__, offers, "CUDA or cuDNN does not load", f"{PIP} install {_GPU_BUILD}")
        # Its CUDA kernels would only simulate INT8.
        return Availability(ort.__version__, {**offers, **dict.fromkeys(gpus, ("float16", "float32"))})

    def _load(self, model: onnx.ModelProto, precision: Precision, threads: int, device: str) -> None:
        if precision == "float16":
            fold_constants(model)
            stabilise_log_sum_exp(model)
            use_float16(model)
        self._session = _open_session(model, threads, device)

    def logits(self, rgb: Pixels) -> Floats:
        logits: Floats = self._session.run(None, {INPUT: rgb[None]})[0][0]
        return logits
