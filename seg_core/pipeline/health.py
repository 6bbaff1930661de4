"""Whether a frame's mask is fit to act on."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from seg_core.arrays import Pixels
from seg_core.inference.segmentation import Segmentation
from seg_core.pipeline.settings import Limits

Exposure = Literal["ok", "dark", "bright"]

_DARK_BELOW, _BRIGHT_ABOVE = 20, 245
_BLIND_SHARE = 0.95
_CLOCK_TOLERANCE = 0.1
"""Seconds that a stamp may lie in the future, for computers whose clocks differ a little."""


@dataclass(frozen=True)
class Health:
    exposure: Exposure
    frozen: bool
    non_finite: bool
    unsure_share: float
    age: float
    """Seconds from the frame's stamp to its mask."""
    faults: list[str]
    """Why the mask must not be acted on; empty if it may be."""


def judge_exposure(rgb: Pixels) -> Exposure:
    step = max(1, min(rgb.shape[:2]) // 32)
    green = rgb[::step, ::step, 1]
    if np.count_nonzero(green < _DARK_BELOW) > _BLIND_SHARE * green.size:
        return "dark"
    return "bright" if np.count_nonzero(green > _BRIGHT_ABOVE) > _BLIND_SHARE * green.size else "ok"


class HealthCheck:
    """For the frames of one camera, in order."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._previous: Pixels | None = None
        self._repeats = 0

    def __call__(self, rgb: Pixels, result: Segmentation, age: float) -> Health:
        """`rgb` is kept until the next call, and must not change."""
        limits, previous = self._limits, self._previous
        # One row tells most frames apart.
        row = len(rgb) // 2
        same = previous is not None and np.array_equal(rgb[row : row + 1], previous[row : row + 1])
        self._repeats = self._repeats + 1 if same and np.array_equal(rgb, previous) else 0  # type: ignore[arg-type]
        self._previous = rgb
        frozen = 0 < limits.frozen_frames <= self._repeats
        exposure, unsure = judge_exposure(rgb), result.unsure_share
        checks = {
            "the network gave NaN or infinity; check the model and its precision": not result.finite,
            "the picture is black; check the lens and, for a raw camera, sensor.bit_depth": exposure == "dark",
            "the picture is white; check the camera's exposure": exposure == "bright",
            f"the picture has not changed for {self._repeats} frames; check the camera": frozen,
            f"the model is unsure of {unsure:.0%} of the picture": unsure > limits.max_unsure_share,
            f"the frame is {age:.2f} s old, over limits.max_age; check the load and the clocks": age > limits.max_age,
            f"the stamp is {-age:.2f} s in the future; check the clocks and use_sim_time": age < -_CLOCK_TOLERANCE,
        }
        return Health(exposure, frozen, not result.finite, unsure, age, [text for text in checks if checks[text]])
