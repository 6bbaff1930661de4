"""RGB frames of any size to masks of the same size."""

import threading
from pathlib import Path

import numpy as np

from seg_core.arrays import Floats, Pixels, Size, size_of
from seg_core.errors import FrameError, SegError
from seg_core.frames.limits import check_frame_size
from seg_core.inference.segmentation import Segmentation
from seg_core.inference.sizes import check_size, fit_size, resize_frame, scale_size
from seg_core.runners.base import Runner
from seg_core.runners.choice import open_model

_KEPT_RUNNERS = 8


def check_frame(rgb: Pixels) -> None:
    if not isinstance(rgb, np.ndarray) or rgb.dtype != np.uint8 or rgb.shape[2:] != (3,):
        found = f"{rgb.dtype} of shape {rgb.shape}" if isinstance(rgb, np.ndarray) else type(rgb).__name__
        raise FrameError(f"A frame must be a uint8 array of H x W x 3 in RGB order, not {found}.")
    check_frame_size(*size_of(rgb))


class Segmenter:
    """`Segmenter("street")(rgb).mask`. Threads may share one; they take turns.

    model: a shipped model's name, or the path of a model file or a checkpoint.
    size: the network's width and height. By default, the frame's shape at the model's native pixel count.
    backend: openvino, onnxruntime, tensorrt or pytorch; auto is the fastest that works.
    threads: by default, every core that the process may use.
    precision: int8, float16 or float32; auto is float16 on a GPU, and on a CPU int8 where the file has it.
    device: cpu, cuda, cuda:1, or an OpenVINO device such as gpu or npu.

    The attributes of those names hold what runs, with `auto` resolved.
    """

    def __init__(
        self,
        model: str | Path = "street",
        size: Size | None = None,
        backend: str = "auto",
        threads: int | None = None,
        precision: str = "auto",
        device: str | None = None,
    ) -> None:
        self.model, self._target = open_model(model, backend, threads, precision, device)
        info, target = self.model.info, self._target
        if info.task != "segmentation":
            raise SegError(f"{self.model.path} is a classifier, which gives no mask. Run it with seg_core.Classifier.")
        self.class_names = info.class_names
        self.size = None if size is None else check_size(size)
        if info.fixed_size:
            self.size = self._only_size(self.size or info.native_size, "Leave the size out")
        self.backend, self.device = target.backend, target.device
        self.precision, self.threads = target.precision, target.threads
        self._runners_by_scale: dict[float, dict[Size, Runner]] = {}
        self._refusals: dict[Size, str] = {}
        self._turn = threading.Lock()

    def __str__(self) -> str:
        return f"{self.model.info.name} on {self._target}"

    def __call__(self, rgb: Pixels) -> Segmentation:
        check_frame(rgb)
        with self._turn:
            return self.runner_for(size_of(rgb)).segment(rgb, self.model.info.void)

    @property
    def activity(self) -> str:
        """What a call is waiting for, such as an engine being built; otherwise empty. Any thread may ask."""
        return self._target.activity.text

    def logits(self, rgb: Pixels, scale: float = 1) -> Floats:
        """The network's own output, C x h x w with void last, when it runs at `scale` times its usual size."""
        check_frame(rgb)
        with self._turn:
            runner = self.runner_for(size_of(rgb), scale)
            return runner.logits(resize_frame(np.ascontiguousarray(rgb), runner.size))

    def network_size(self, frame_size: Size, scale: float = 1) -> Size:
        size = self.size or fit_size(frame_size, self.model.info.native_size)
        if scale == 1:
            return size
        scaled = scale_size(size, scale)
        return self._only_size(scaled, "Use the scale 1 alone") if self.model.info.fixed_size else scaled

    def runner_for(self, frame_size: Size, scale: float = 1) -> Runner:
        """Preparing one takes a moment, so the last few sizes are kept."""
        size, runners = self.network_size(frame_size, scale), self._runners_by_scale.setdefault(scale, {})
        runners[size] = runner = runners.pop(size, None) or self._prepare(size)
        if len(runners) > _KEPT_RUNNERS:
            del runners[next(iter(runners))]
        return runner

    def _prepare(self, size: Size) -> Runner:
        # A build that failed would otherwise take its minutes again for every frame.
        if size in self._refusals:
            raise SegError(self._refusals[size])
        try:
            return self._target.prepare(self.model, size)
        except SegError as error:
            self._refusals[size] = str(error)
            raise

    def _only_size(self, size: Size, fix: str) -> Size:
        width, height = self.model.info.native_size
        if size != (width, height):
            raise SegError(
                f"{self.model.path} runs only at {width}x{height}, not at {size[0]}x{size[1]}. "
                f"{fix}, or export the network with a free size and wrap it again."
            )
        return size
