"""RGB frames of any size to masks of the same size."""

import logging
import threading
from pathlib import Path
from typing import Literal

import numpy as np

from seg_core.arrays import Floats, Pixels, Size, size_of
from seg_core.errors import FrameError, SegError
from seg_core.frames.limits import check_frame_size
from seg_core.graphs.fit import is_quantised
from seg_core.graphs.model_file import load_model
from seg_core.inference.segmentation import Segmentation
from seg_core.inference.sizes import check_size, fit_size, resize_frame, scale_size
from seg_core.runners import runner_class
from seg_core.runners.base import IS_X86, Runner, available_cores

_KEPT_RUNNERS = 8


class Segmenter:
    """`Segmenter("street")(rgb).mask`. Threads may share one; they take turns.

    model: a shipped model's name, or the path of a model file.
    size: the network's width and height. By default, the frame's shape at the model's native pixel count.
    backend: auto, openvino or onnxruntime.
    threads: by default, every core that the process may use.
    precision: int8 or float32; auto is int8 where the file has it.
    """

    def __init__(
        self,
        model: str | Path = "street",
        size: Size | None = None,
        backend: str = "auto",
        threads: int | None = None,
        precision: str = "auto",
    ) -> None:
        if threads is not None and threads < 1:
            raise SegError(f"threads is {threads}. Give 1 or more, or leave it out to use every core.")
        self.model = load_model(model)
        self.class_names = self.model.info.class_names
        self.size = None if size is None else check_size(size)
        self.threads = min(threads or available_cores(), available_cores())
        self.precision = self._choose_precision(precision)
        # On Arm, OpenVINO only simulates INT8.
        self.backend = ("openvino" if IS_X86 else "onnxruntime") if backend == "auto" else backend
        self._runner_class = runner_class(self.backend)
        self._runners_by_scale: dict[float, dict[Size, Runner]] = {}
        self._turn = threading.Lock()
        logging.getLogger(__name__).info("Using %s", self)

    def __str__(self) -> str:
        return f"{self.model.info.name} on {self.backend} (CPU, {self.precision}, {self.threads} threads)"

    def __call__(self, rgb: Pixels) -> Segmentation:
        return Segmentation(self.logits(rgb), size_of(rgb), self.model.info.void)

    def logits(self, rgb: Pixels, scale: float = 1) -> Floats:
        """The network's own output, C x h x w with void last, when it runs at `scale` times its usual size."""
        if not isinstance(rgb, np.ndarray) or rgb.dtype != np.uint8 or rgb.shape[2:] != (3,):
            found = f"{rgb.dtype} of shape {rgb.shape}" if isinstance(rgb, np.ndarray) else type(rgb).__name__
            raise FrameError(f"A frame must be a uint8 array of H x W x 3 in RGB order, not {found}.")
        check_frame_size(*size_of(rgb))
        with self._turn:
            runner = self.runner_for(size_of(rgb), scale)
            return runner.logits(resize_frame(np.ascontiguousarray(rgb), runner.size))

    def network_size(self, frame_size: Size, scale: float = 1) -> Size:
        size = self.size or fit_size(frame_size, self.model.info.native_size)
        return size if scale == 1 else scale_size(size, scale)

    def runner_for(self, frame_size: Size, scale: float = 1) -> Runner:
        """Preparing one takes a moment, so the last few sizes are kept."""
        size, runners = self.network_size(frame_size, scale), self._runners_by_scale.setdefault(scale, {})
        runners[size] = runner = runners.pop(size, None) or self._prepare(size)
        if len(runners) > _KEPT_RUNNERS:
            del runners[next(iter(runners))]
        return runner

    def _prepare(self, size: Size) -> Runner:
        try:
            return self._runner_class(self.model.proto, size, self.precision, self.threads)
        except Exception as error:  # The runtimes' error types share no other base.
            cause = " ".join(str(error).split())[-300:]
            raise SegError(
                f"{self.backend} cannot run {self.model.path} at {size[0]}x{size[1]}: {cause}. "
                "Try a size in multiples of 32, or export the model again."
            ) from error

    def _choose_precision(self, requested: str) -> Literal["int8", "float32"]:
        if requested not in ("auto", "int8", "float32"):
            raise SegError(f"There is no precision '{requested}'. Choose one of: auto, int8, float32.")
        if requested != "float32" and is_quantised(self.model.proto):
            return "int8"
        if requested == "int8":
            raise SegError(f"{self.model.path} holds no INT8 ranges. Use the precision float32, or export it again.")
        return "float32"
