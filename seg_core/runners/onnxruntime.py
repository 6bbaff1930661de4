"""ONNX Runtime on the CPU."""

import onnxruntime as ort

from seg_core.arrays import Floats, Pixels
from seg_core.graphs.model_file import INPUT
from seg_core.runners.base import Runner


class OnnxRuntimeRunner(Runner):
    def _load(self, model: bytes, threads: int) -> None:
        options = ort.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Threads may spin between the layers of one frame, but never between frames.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def logits(self, rgb: Pixels) -> Floats:
        logits: Floats = self._session.run(None, {INPUT: rgb[None]})[0][0]
        return logits
