"""What the renderer's compiled loops share."""

from typing import Any

import numpy as np

from seg_core.compiling import compiled

Fixed = Any
"""An integer of whichever width Numba settles on."""

_EVEN_BYTES = 0x00FF00FF

# No fastmath: neighbouring triangles must round their shared edge alike, or cracks open between them.
kernel = compiled(error_model="numpy", forceinline=True)


@kernel
def mix(first: Fixed, second: Fixed, share: Fixed) -> Fixed:
    """Two RGBA colours, a byte a channel, with `share` 256ths of the second. Two channels go at once."""
    rest = 256 - share
    even = np.uint32((first & _EVEN_BYTES) * rest + (second & _EVEN_BYTES) * share)
    odd = np.uint32((first >> 8 & _EVEN_BYTES) * rest + (second >> 8 & _EVEN_BYTES) * share)
    return np.uint32(even >> 8 & _EVEN_BYTES | odd & _EVEN_BYTES << 8)
