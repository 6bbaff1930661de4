"""What the renderer's compiled loops share."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])
Fixed = Any
"""An integer of whichever width Numba settles on."""

_EVEN_BYTES = 0x00FF00FF


def kernel(function: Function) -> Function:
    # No fastmath: neighbouring triangles must round their shared edge alike, or cracks open between them.
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", forceinline=True)(function))


@kernel
def mix(first: Fixed, second: Fixed, share: Fixed) -> Fixed:
    """Two RGBA colours, a byte a channel, with `share` 256ths of the second. Two channels go at once."""
    rest = 256 - share
    even = np.uint32((first & _EVEN_BYTES) * rest + (second & _EVEN_BYTES) * share)
    odd = np.uint32((first >> 8 & _EVEN_BYTES) * rest + (second >> 8 & _EVEN_BYTES) * share)
    return np.uint32(even >> 8 & _EVEN_BYTES | odd & _EVEN_BYTES << 8)
