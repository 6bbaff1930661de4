"""Raw sensor counts are dark, green and linear. This turns them into what the networks learned from."""

from functools import lru_cache
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from seg_core.arrays import Pixels
from seg_core.compiling import compiled
from seg_core.errors import FrameError
from seg_core.settings import Settings


class Sensor(Settings):
    """All but `assume_encoding` apply to Bayer and 16-bit frames. Other frames are finished pictures."""

    assume_encoding: str = ""
    """What frames marked 8UC3, 16UC1 and the like really are, such as bgr8. Empty refuses them."""
    bit_depth: Annotated[int, Field(ge=0, le=16)] = 0
    """The low bits that the sensor fills, such as 12. 0 means all of them."""
    black_level: Annotated[int, Field(ge=0, lt=65535)] = 0
    """The count that the sensor gives in the dark."""
    white_balance: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (1.0, 1.0, 1.0)
    """Gains for red, green and blue."""
    gamma: Annotated[float, Field(ge=0.1, le=10)] = 1.0
    """2.2 for a linear sensor; 1 leaves the tones as they are."""


@lru_cache(maxsize=8)
def _tone_tables(sensor: Sensor, container_bits: int) -> Pixels:
    """For red, green and blue: the byte for every count."""
    white = 2 ** (sensor.bit_depth or container_bits) - 1
    if sensor.bit_depth > container_bits or sensor.black_level >= white:
        raise FrameError(
            f"sensor.bit_depth {sensor.bit_depth} and sensor.black_level {sensor.black_level} "
            f"do not fit {container_bits}-bit frames. Set them to the camera's values."
        )
    light = (np.arange(2**container_bits) - sensor.black_level) / (white - sensor.black_level)
    balanced = np.clip(np.outer(sensor.white_balance, light), 0, 1)
    tables: Pixels = np.rint(255 * balanced ** (1 / sensor.gamma)).astype(np.uint8)
    return tables


@compiled()
def _look_up(counts: Pixels, tables: Pixels, colours: Pixels) -> Pixels:
    result = np.empty(counts.shape, np.uint8)
    period = colours.shape[1]
    for y in range(counts.shape[0]):
        source, target = counts[y], result[y]
        for phase in range(period):
            table = tables[colours[y % colours.shape[0], phase]]
            for step in range(source.size // period + (phase < source.size % period)):
                x = np.uint32(step * period + phase)
                target[x] = table[source[x]]
    return result


def develop(counts: Pixels, colour_tile: list[str], sensor: Sensor) -> Pixels:
    """Counts (H x W or H x W x C) to bytes. `colour_tile` gives the colours that repeat, as in ["rg", "gb"]."""
    if counts.itemsize == 1 and sensor == Sensor(assume_encoding=sensor.assume_encoding):
        return counts
    tables = _tone_tables(sensor, 8 * counts.itemsize)
    if (
        sensor.bit_depth
        and (peak := int(counts[..., :3].max() if counts.ndim == 3 else counts.max())) >> sensor.bit_depth
    ):
        raise FrameError(
            f"The frame holds the count {peak}, too large for sensor.bit_depth {sensor.bit_depth}. "
            "Raise it; use 16 if the camera fills the high bits."
        )
    colours = np.array([["rgb".index(colour) for colour in row] for row in colour_tile])
    return _look_up(np.ascontiguousarray(counts).reshape(len(counts), -1), tables, colours).reshape(counts.shape)
