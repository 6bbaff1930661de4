"""OpenVINO on the CPU."""

import numpy as np
import openvino as ov

from seg_core.arrays import Floats, Pixels
from seg_core.runners.base import Runner


class OpenVinoRunner(Runner):
    def _load(self, model: bytes, threads: int) -> None:
        core = ov.Core()
        settings = {
            # Left alone, it computes in bfloat16 on some CPUs, and pins every process to the same cores.
            "INFERENCE_PRECISION_HINT": "f32",
            "ENABLE_CPU_PINNING": False,
            "INFERENCE_NUM_THREADS": threads,
            "PERFORMANCE_HINT": "LATENCY",
        }
        compiled = core.compile_model(core.read_model(model), "CPU", settings)
        self._request = compiled.create_infer_request()
        self._logits_shape = tuple(compiled.output().shape)

    def logits(self, rgb: Pixels) -> Floats:
        logits = np.empty(self._logits_shape, np.float32)
        self._request.set_output_tensor(ov.Tensor(logits, shared_memory=True))
        self._request.infer(rgb[None], share_inputs=True, share_outputs=True)
        return logits.reshape(self._logits_shape[1:])
