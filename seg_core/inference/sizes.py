"""The size at which the network sees a frame."""

import math
import re

import cv2

from seg_core.arrays import Pixels, Size, size_of
from seg_core.errors import SegError

SIZE_STEP = 32
MAX_NETWORK_PIXELS = 4096 * 4096


def fit_size(frame: Size, native: Size, step: int = SIZE_STEP) -> Size:
    """The frame's shape at about the native pixel count, in multiples of `step`."""
    pixels = native[0] * native[1]
    scale = math.sqrt(pixels / (frame[0] * frame[1]))
    # The upper bound only binds for a sliver of a frame, whose short side is rounded far up.
    width, height = (step * min(max(1, round(side * scale / step)), max(1, pixels // step**2)) for side in frame)
    return width, height


def scale_size(size: Size, scale: float) -> Size:
    width, height = (SIZE_STEP * max(1, round(side * scale / SIZE_STEP)) for side in size)
    return check_size((width, height))


def check_size(size: Size) -> Size:
    if len(size) != 2 or any(not isinstance(side, int) or side < SIZE_STEP for side in size):
        raise SegError(f"The network size {size} must be a width and a height of at least {SIZE_STEP} pixels.")
    if size[0] * size[1] > MAX_NETWORK_PIXELS:
        raise SegError(f"The network size {size[0]}x{size[1]} is over the limit. Use at most 4096x4096 pixels.")
    return size[0], size[1]


def parse_size(text: str) -> Size:
    match = re.fullmatch(r"\s*(\d{1,6})\s*[xX*,\u00d7]\s*(\d{1,6})\s*", text)
    if not match:
        raise SegError(f"'{text}' is not a size. Write width x height, such as 640x480.")
    return check_size((int(match[1]), int(match[2])))


def resize_frame(rgb: Pixels, size: Size) -> Pixels:
    return rgb if size_of(rgb) == size else cv2.resize(rgb, size, interpolation=cv2.INTER_LINEAR)
