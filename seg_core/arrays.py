"""Names for the array and size types that pass between modules."""

from typing import Any

import numpy.typing as npt

# OpenCV's stubs lose the element type, so the names say what the checker cannot.
Pixels = npt.NDArray[Any]
"""An image: uint8 H x W x 3 in RGB order, unless said otherwise."""
Mask = npt.NDArray[Any]
"""uint8 H x W."""
Floats = npt.NDArray[Any]
Size = tuple[int, int]
"""Width, height."""

UNKNOWN = 255
"""The mask value of a pixel that has no class."""


def size_of(image: Pixels) -> Size:
    return image.shape[1], image.shape[0]
