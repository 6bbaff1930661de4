"""What a new engine must show before it is used: the same answers as the CPU."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import onnx
import simplejpeg

from seg_core.arrays import Floats, Pixels, Size
from seg_core.errors import SegError
from seg_core.graphs.model_file import INPUT, OUTPUT
from seg_core.inference.segmentation import Segmentation
from seg_core.inference.sizes import resize_frame
from seg_core.runners.availability import AGREEMENT, Precision
from seg_core.runners.base import Target
from seg_core.runners.onnxruntime import OnnxRuntimeRunner
from seg_core.runners.tensorrt.ends import as_segmentation
from seg_core.runners.tensorrt.execution import Array

Run = Callable[[Array], dict[str, Array]]

_NEAR_TIE: dict[Precision, float] = {"float32": 0.002, "float16": 0.02, "int8": 0.2}
"""In standard deviations of a pixel's logits. A model that never saw a street is torn over much of one."""
_ROUNDING = 2
_REPORT = "Use the onnxruntime backend, or another version of TensorRT."


def sample_picture(size: Size) -> Pixels:
    """A frame of the demo drive. A camera's first frame may be black, and a flat picture overflows nothing."""
    return resize_frame(simplejpeg.decode_jpeg(Path(__file__).with_name("street.jpg").read_bytes()), size)


def agreement(logits: Floats, reference: Floats, precision: Precision) -> float:
    """The share of pixels whose winner is the reference's, or nearly tied with it there."""
    sound = np.isfinite(reference).all(0, keepdims=True)
    reference = np.where(sound, reference, 0).astype(np.float64)
    behind = reference.max(0, keepdims=True) - np.take_along_axis(reference, logits.argmax(0)[None], 0)
    return float(np.mean(behind <= _NEAR_TIE[precision] * reference.std(0).mean()))


def check_network(run: Run, model: onnx.ModelProto, size: Size, target: Target) -> None:
    rgb, precision = sample_picture(size), target.precision
    logits, reference = run(rgb)[OUTPUT], OnnxRuntimeRunner(model, size, "float32", target.threads).logits(rgb)
    fix = _REPORT if precision == "float32" else "Set the precision float32."
    if (np.isfinite(reference).all(0) & ~np.isfinite(logits).all(0)).any():
        raise SegError(f"The new {precision} engine gives NaN or infinity where the CPU does not. {fix}")
    if (share := agreement(logits, reference, precision)) < AGREEMENT[precision]:
        raise SegError(
            f"The new {precision} engine agrees with float32 on the CPU on {share:.1%} of a picture, "
            f"and needs {AGREEMENT[precision]:.1%}. {fix}"
        )


def check_resize(run: Run, frame: Size, network: Size) -> None:
    rgb = sample_picture(frame)
    if cv2.absdiff(run(rgb)[INPUT], resize_frame(rgb, network)).max() > _ROUNDING:
        raise SegError(f"TensorRT resizes frames differently from the CPU. {_REPORT}")


def check_decode(run: Run, logits_shape: tuple[int, ...], frame: Size, void: bool) -> None:
    # Noise has every class, and a boundary in every cell.
    logits = np.random.default_rng(0).normal(0, 3, logits_shape[1:]).astype(np.float32)
    logits[-1, 0, 0], logits[0, -1, -1] = np.nan, np.inf
    found, expected = as_segmentation(run(logits)), Segmentation(logits, frame, void)
    if (
        found.finite
        or np.mean(found.mask == expected.mask) < AGREEMENT["float32"]
        or cv2.absdiff(found.confidence, expected.confidence).max() > _ROUNDING
    ):
        raise SegError(f"TensorRT decodes masks differently from the CPU. {_REPORT}")
