"""How a network wants its pixels. No ONNX file says so."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from seg_core.arrays import Floats, Pixels
from seg_core.errors import SegError


@dataclass(frozen=True)
class Normalisation:
    """(byte * scale - mean) / std. Mean and std are in R, G, B order, whichever order the network takes."""

    name: str
    scale: float = 1
    mean: tuple[float, ...] = (0, 0, 0)
    std: tuple[float, ...] = (1, 1, 1)
    bgr: bool = False

    def __str__(self) -> str:
        return f"{self.name}, {'BGR' if self.bgr else 'RGB'}"

    def __call__(self, rgb: Pixels) -> Floats:
        values: Floats = (rgb * np.float64(self.scale) - self.mean) / self.std
        return values[..., ::-1] if self.bgr else values


BYTES = Normalisation("0-255")
PRESETS = {
    preset.name: preset
    for preset in (
        Normalisation("imagenet", 1 / 255, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
        Normalisation("0-1", 1 / 255),
        Normalisation("-1..1", 2 / 255, (1, 1, 1)),
        BYTES,
    )
}
HOW_TO_GIVE = f"Pass --normalise with one of {', '.join(PRESETS)}; or --scale, --mean and --std."


def parse_normalisation(
    preset: str | None, scale: str | None, mean: str | None, std: str | None
) -> Normalisation | None:
    """None if nothing is given."""
    if scale is None and mean is None and std is None:
        if preset is not None and preset.lower() not in PRESETS:
            raise SegError(f"There is no normalisation '{preset}'. {HOW_TO_GIVE}")
        return None if preset is None else PRESETS[preset.lower()]
    if preset is not None:
        raise SegError("--normalise already sets the scale, mean and std. Leave out either it or them.")
    if scale is None:
        raise SegError("--mean and --std need --scale: 1/255 if they are for pixels of 0 to 1, or 1 for 0 to 255.")
    mean, std = mean or "0", std or "1"
    scales, means, stds = _per_channel("--scale", scale), _per_channel("--mean", mean), _per_channel("--std", std)
    if len(set(scales)) > 1 or min(*scales, *stds) <= 0:
        raise SegError("--scale must be one number, and it and --std must be above 0.")
    return Normalisation(f"scale {scale}, mean {mean}, std {std}", scales[0], means, stds)


def _per_channel(option: str, text: str) -> tuple[float, ...]:
    try:
        parts = text.strip("[]() ").replace(",", " ").split()
        numbers = tuple(float(Fraction(part) if "/" in part else part) for part in parts)
    except (ValueError, ArithmeticError):
        numbers = ()
    if len(numbers) not in (1, 3) or not all(map(math.isfinite, numbers)):
        raise SegError(f"{option} is '{text}'. Give one number, or three for red, green and blue: 0.485,0.456,0.406.")
    return numbers * (3 // len(numbers))
