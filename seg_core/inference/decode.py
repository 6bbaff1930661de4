"""Logits at the decoder's resolution to a mask at the frame's.

The result is that of bilinear resizing (half-pixel centres, clamped edges) and argmax (lowest id on a tie).
Four neighbouring logits span a cell. A class that wins at all four corners wins everywhere inside,
so only the cells on a boundary are interpolated.
"""

from functools import lru_cache

import numpy as np
import numpy.typing as npt

from seg_core.arrays import UNKNOWN, Floats, Mask, Size
from seg_core.compiling import compiled

Indices = npt.NDArray[np.uint32]
"""Unsigned, which spares the compiled loops the test for negative indices."""


@lru_cache(maxsize=32)
def _axis(samples: int, pixels: int) -> tuple[Indices, Floats]:
    """Along one axis: the first pixel of each cell and the end of the last; each pixel's place in its cell."""
    position = np.clip((np.arange(pixels) + 0.5) * samples / pixels - 0.5, 0, samples - 1)
    cell = position.astype(np.intp)
    return np.searchsorted(cell, np.arange(samples + 1)).astype(np.uint32), (position - cell).astype(np.float32)


def cell_of_each_pixel(samples: int, pixels: int) -> npt.NDArray[np.int32]:
    """Along one axis."""
    return np.repeat(np.arange(samples, dtype=np.int32), np.diff(_axis(samples, pixels)[0]).astype(np.intp))


@compiled(inline="always")
def _challenge(best: np.float32, leader: np.int32, score: np.float32, class_id: int) -> tuple[np.float32, np.int32]:
    """A score that is not finite makes UNKNOWN the leader for good."""
    finite = np.isfinite(score)
    leader = np.int32(class_id) if score > best else leader
    best = score if score > best else best
    return (best if finite else np.float32(np.inf)), (leader if finite else np.int32(UNKNOWN))


@compiled()
def _winners(logits: Floats) -> tuple[Mask, bool]:
    """Argmax over classes, UNKNOWN where any logit is not finite; and whether all were finite."""
    classes, height, width = logits.shape
    winners = np.empty((height, width), np.uint8)
    best, winner = np.empty(width, np.float32), np.empty(width, np.int32)
    broken = 0
    for y in range(height):
        best[:], winner[:] = -np.inf, 0
        # Three classes a pass keep three streams from memory in flight. A repeated class cannot win again.
        for a in range(0, classes, 3):
            b, c = min(a + 1, classes - 1), min(a + 2, classes - 1)
            row_a, row_b, row_c = logits[a, y], logits[b, y], logits[c, y]
            for x in range(width):
                score, leader = best[x], winner[x]
                score, leader = _challenge(score, leader, row_a[x], a)
                score, leader = _challenge(score, leader, row_b[x], b)
                best[x], winner[x] = _challenge(score, leader, row_c[x], c)
        row = winners[y]
        for x in range(width):
            row[x] = winner[x]
            broken |= winner[x] == UNKNOWN
    return winners, broken == 0


@compiled(inline="always")
def _label(channel: int, void: int) -> np.uint8:
    return np.uint8(UNKNOWN if channel == void else channel)


@compiled()
def _fill_flat(winners: Mask, void: int, rows: Indices, columns: Indices) -> Mask:
    """Give every cell the class of its upper left corner."""
    mask = np.empty((rows[-1], columns[-1]), np.uint8)
    for y0 in range(len(winners)):
        if rows[y0] == rows[y0 + 1]:
            continue
        ids, first_row, start = winners[y0], mask[rows[y0]], 0
        for x0 in range(1, ids.size + 1):
            if x0 == ids.size or ids[x0] != ids[x0 - 1]:
                first_row[columns[start] : columns[x0]] = _label(ids[start], void)
                start = x0
        for y in range(rows[y0] + 1, rows[y0 + 1]):
            row = mask[y]
            for x in range(row.size):
                row[x] = first_row[x]
    return mask


@compiled(fastmath={"contract"})
def _draw_boundaries(
    mask: Mask, logits: Floats, winners: Mask, void: int, rows: Indices, down: Floats, columns: Indices, across: Floats
) -> None:
    """Interpolate the cells whose corners disagree."""
    classes, height, width = logits.shape
    one = np.uint64(1)
    mixed = np.zeros((width + 7) // 8 * 8, np.bool_)
    words = mixed.view(np.uint64)
    corners, rivals = np.empty((classes + 1, 4), np.float32), np.empty(classes + 1, np.uint8)
    for y0 in range(np.uint64(height)):
        y1, top, bottom = min(y0 + one, np.uint64(height - 1)), rows[y0], rows[y0 + one]
        upper, lower = winners[y0], winners[y1]
        for x in range(width - 1):
            mixed[x] = (upper[x] != upper[x + 1]) | (upper[x] != lower[x]) | (upper[x] != lower[x + 1])
        mixed[width - 1] = upper[-1] != lower[-1]
        for word in range(words.size):
            if words[word] == 0:
                continue
            for x0 in range(np.uint64(8 * word), np.uint64(8 * word + 8)):
                if not mixed[x0]:
                    continue
                x1, left, right = min(x0 + one, np.uint64(width - 1)), columns[x0], columns[x0 + one]
                low = min(upper[x0], upper[x1], lower[x0], lower[x1])
                high = max(upper[x0], upper[x1], lower[x0], lower[x1])
                if high == UNKNOWN:
                    mask[top:bottom, left:right] = UNKNOWN
                    continue
                # A class that trails a corner's winner at all four corners trails it throughout the cell.
                a0, a1, a2, a3 = logits[low, y0, x0], logits[low, y0, x1], logits[low, y1, x0], logits[low, y1, x1]
                b0, b1, b2, b3 = logits[high, y0, x0], logits[high, y0, x1], logits[high, y1, x0], logits[high, y1, x1]
                count = np.uint64(0)
                for k in range(np.uint64(classes)):
                    k0, k1, k2, k3 = logits[k, y0, x0], logits[k, y0, x1], logits[k, y1, x0], logits[k, y1, x1]
                    rivals[count] = k
                    lead = min(max(k0 - a0, k1 - a1, k2 - a2, k3 - a3), max(k0 - b0, k1 - b1, k2 - b2, k3 - b3))
                    count += np.uint64(lead >= 0)
                if count == 2:
                    # Nearly every boundary is between two classes, and the sign of one difference decides it.
                    d0, d1, d2, d3 = b0 - a0, b1 - a1, b2 - a2, b3 - a3
                    high_label = _label(high, void)
                    for y in range(top, bottom):
                        near, far = d0 + down[y] * (d2 - d0), d1 + down[y] * (d3 - d1)
                        for x in range(left, right):
                            mask[y, x] = high_label if near + across[x] * (far - near) > 0 else low
                    continue
                for y in range(top, bottom):
                    for i in range(count):
                        k = rivals[i]
                        near = logits[k, y0, x0] + down[y] * (logits[k, y1, x0] - logits[k, y0, x0])
                        far = logits[k, y0, x1] + down[y] * (logits[k, y1, x1] - logits[k, y0, x1])
                        corners[i, 0], corners[i, 1] = near, far - near
                    for x in range(left, right):
                        best, winner = np.float32(-np.inf), low
                        for i in range(count):
                            score = corners[i, 0] + across[x] * corners[i, 1]
                            winner = rivals[i] if score > best else winner
                            best = max(best, score)
                        mask[y, x] = _label(winner, void)


def decode_mask(logits: Floats, size: Size, void: bool = False) -> tuple[Mask, bool]:
    """C x h x w float32 logits to a mask of `size`, and whether every logit was finite.

    Cells that touch a non-finite logit are UNKNOWN: argmax alone would call them class 0.
    With `void`, so are the pixels where the last channel wins.
    """
    winners, finite = _winners(logits)
    if finite and not void and winners.shape == size[::-1]:
        return winners, finite
    (rows, down), (columns, across) = _axis(logits.shape[1], size[1]), _axis(logits.shape[2], size[0])
    void_channel = len(logits) - 1 if void else UNKNOWN
    mask = _fill_flat(winners, void_channel, rows, columns)
    _draw_boundaries(mask, logits, winners, void_channel, rows, down, columns, across)
    return mask, finite
