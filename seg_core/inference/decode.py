"""Logits at the decoder's resolution to a mask at the frame's.

The result is that of bilinear resizing (half-pixel centres, clamped edges) and argmax (lowest id on a tie).
Four neighbouring logits span a cell. A class that wins at all four corners wins everywhere inside,
so only the cells on a boundary are interpolated.
"""

from functools import lru_cache

import cv2
import numpy as np
import numpy.typing as npt
from numba import njit

from seg_core.arrays import UNKNOWN, Floats, Mask, Size

Indices = npt.NDArray[np.uint32]
"""Unsigned, which spares the compiled loops the test for negative indices."""


@lru_cache(maxsize=32)
def _axis(samples: int, pixels: int) -> tuple[Indices, Floats]:
    """Along one axis: the first pixel of each cell and the end of the last; each pixel's place in its cell."""
    position = np.clip((np.arange(pixels) + 0.5) * samples / pixels - 0.5, 0, samples - 1)
    cell = position.astype(np.intp)
    return np.searchsorted(cell, np.arange(samples + 1)).astype(np.uint32), (position - cell).astype(np.float32)


@njit(cache=True, nogil=True)
def _winners(logits: Floats) -> tuple[Mask, bool]:
    """Argmax over classes, UNKNOWN where any logit is not finite; and whether all were finite."""
    classes, height, width = logits.shape
    winners = np.empty((height, width), np.uint8)
    best, winner, poison = np.empty(width, np.float32), np.empty(width, np.int32), np.empty(width, np.float32)
    broken = 0
    for y in range(height):
        best[:], winner[:], poison[:] = -np.inf, 0, 0
        for class_id in range(classes):
            row = logits[class_id, y]
            for x in range(width):
                wins = row[x] > best[x]
                winner[x] = np.int32(class_id) if wins else winner[x]
                best[x] = row[x] if wins else best[x]
                poison[x] += row[x] * np.float32(0)  # NaN for both NaN and infinity.
        for x in range(width):
            winners[y, x] = winner[x] if poison[x] == 0 else UNKNOWN
            broken += poison[x] != 0
    return winners, broken == 0


@njit(cache=True, nogil=True)
def _fill(logits: Floats, winners: Mask, rows: Indices, down: Floats, columns: Indices, across: Floats) -> Mask:
    classes, height, width = logits.shape
    mask = np.empty((down.size, across.size), np.uint8)
    corners = np.empty((classes, 4), np.float32)
    rivals = np.empty(classes, np.uint8)
    for y0 in range(height):
        y1, top, bottom = min(y0 + 1, height - 1), rows[y0], rows[y0 + 1]
        if top == bottom:
            continue
        first_row = mask[top]
        for x0 in range(width):
            for x in range(columns[x0], columns[x0 + 1]):
                first_row[x] = winners[y0, x0]
        for y in range(top + 1, bottom):
            row = mask[y]
            for x in range(across.size):
                row[x] = first_row[x]
        for x0 in range(width):
            x1, left, right = min(x0 + 1, width - 1), columns[x0], columns[x0 + 1]
            a, b, c, d = winners[y0, x0], winners[y0, x1], winners[y1, x0], winners[y1, x1]
            if (a == b) & (a == c) & (a == d):
                continue
            if max(a, b, c, d) == UNKNOWN:
                mask[top:bottom, left:right] = UNKNOWN
                continue
            count = 0
            a0, a1, a2, a3 = logits[a, y0, x0], logits[a, y0, x1], logits[a, y1, x0], logits[a, y1, x1]
            for k in range(classes):
                k0, k1, k2, k3 = logits[k, y0, x0], logits[k, y0, x1], logits[k, y1, x0], logits[k, y1, x1]
                corners[count, 0], corners[count, 1], corners[count, 2], corners[count, 3] = k0, k1, k2, k3
                rivals[count] = k
                count += (k0 >= a0) | (k1 >= a1) | (k2 >= a2) | (k3 >= a3)
            for y in range(top, bottom):
                for x in range(left, right):
                    best, winner = np.float32(-np.inf), a
                    for i in range(count):
                        near = corners[i, 0] + down[y] * (corners[i, 2] - corners[i, 0])
                        far = corners[i, 1] + down[y] * (corners[i, 3] - corners[i, 1])
                        score = near + across[x] * (far - near)
                        winner = rivals[i] if score > best else winner
                        best = max(best, score)
                    mask[y, x] = winner
    return mask


def decode_mask(logits: Floats, size: Size) -> tuple[Mask, bool]:
    """C x h x w float32 logits to a mask of `size`, and whether every logit was finite.

    Cells that touch a non-finite logit are UNKNOWN: argmax alone would call them class 0.
    """
    winners, finite = _winners(logits)
    return _fill(logits, winners, *_axis(logits.shape[1], size[1]), *_axis(logits.shape[2], size[0])), finite
