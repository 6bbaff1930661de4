"""The colour of each pixel: texture, light and haze.

A span is painted in pieces short enough for light and haze to count as constant, and for the texture to
count as free of perspective. The texels of many pieces are gathered into a batch, which is then filtered
and lit with vector instructions.
"""

import math

import numpy as np

from seg_core.arrays import UNKNOWN, Floats, Mask, Pixels
from seg_core.scenes.atlas import LEVELS
from seg_core.scenes.kernel import Fixed, kernel, mix
from seg_core.scenes.raster import GREEN, NEARNESS, RED, U, V, value_at

SKY_DEPTH = 1e5
"""Whatever is farther than this many metres is sky: free of haze, and of infinite depth."""

_SHORTEST_PIECE, _LONGEST_PIECE = 4, 64
_MOST_LIGHT_CHANGE = 0.025
_MOST_TEXELS_PER_PIXEL = 1.45
_ONE = 1 << 16

# A batch is one flat array with a stretch for each of these fields. The class rides in the light's top byte.
_BATCH = 400
_STRETCH = _BATCH + _LONGEST_PIECE
_TOP_LEFT, _TOP_RIGHT, _LOW_LEFT, _LOW_RIGHT, _SHARES, _LIGHT, _VEIL, _PIXEL, _END = range(0, 9 * _STRETCH, _STRETCH)


@kernel
def paint(
    spans: Floats,
    planes: Floats,
    levels: Floats,
    texels: Pixels,
    surfaces: Floats,
    haze: Floats,
    colours: Pixels,
    mask: Mask,
    nearness: Floats,
    is_cut_out: bool,
) -> None:
    """Paints spans into `colours` (RGBA as uint32) and `mask`.

    `surfaces` holds each triangle's texture and class; `haze` is red, green, blue and metres to half.
    Solid spans must all be visible. Cut-outs must come far to near: they are blended in where nothing
    hides them, and claim the mask and the depth where they are at least half opaque.
    """
    width = mask.shape[1]
    all_colours, all_classes, all_nearness = colours.reshape(-1), mask.reshape(-1), nearness.reshape(-1)
    batch, shaded = np.empty(_END, np.uint32), np.empty(_STRETCH, np.uint32)
    batch_nearness = np.empty(_STRETCH, np.float32)
    count = 0
    for span in range(len(spans)):
        triangle, row, start, end = spans[span, 0], spans[span, 1], spans[span, 2], spans[span, 3]
        slope, offset = planes[triangle, NEARNESS, 0], value_at(planes, triangle, NEARNESS, 0, row)
        while True:
            while is_cut_out and start < end and slope * start + offset <= nearness[row, np.uint64(start)]:
                start += 1
            if start >= end:
                break
            length, walk, light, veil = _piece(planes, triangle, levels, surfaces[triangle, 0], haze, row, start, end)
            light |= surfaces[triangle, 1] << 24
            first = row * width + start
            if is_cut_out:
                for step in range(length):
                    here = slope * (start + step) + offset
                    batch_nearness[np.uint64(count)] = here
                    shows = _fetch(texels, walk, step, light, veil, first + step, batch, count)
                    count += shows & (here > all_nearness[np.uint64(first + step)])
            else:
                for step in range(length):
                    _fetch(texels, walk, step, light, veil, first + step, batch, count + step)
                count += length
            start += length
            if count >= _BATCH:
                _flush(batch, batch_nearness, shaded, count, is_cut_out, all_colours, all_classes, all_nearness)
                count = 0
    _flush(batch, batch_nearness, shaded, count, is_cut_out, all_colours, all_classes, all_nearness)


@kernel
def _piece(
    planes: Floats, triangle: int, levels: Floats, texture: int, haze: Floats, row: int, start: int, end: int
) -> tuple[int, tuple[Fixed, ...], int, int]:
    """The piece that begins at `start`: its length, its walk through the texels, its light and its haze."""
    depth = 1 / value_at(planes, triangle, NEARNESS, start, row)
    length = end - start
    if length > _SHORTEST_PIECE:
        # At this length a straight walk strays from the true one by a quarter of a pixel.
        straight = math.sqrt(1 / abs(planes[triangle, NEARNESS, 0] * depth))
        evenly_lit = _MOST_LIGHT_CHANGE / abs(_gradient(planes, triangle, GREEN, start, row, depth)[0])
        length = min(length, int(max(_SHORTEST_PIECE, min(_LONGEST_PIECE, straight, evenly_lit))))
    last = start + length - 1
    last_depth = 1 / value_at(planes, triangle, NEARNESS, last, row)

    across = _level(_gradient(planes, triangle, U, start, row, depth), levels[texture, 0, 0, 1])
    down = _level(_gradient(planes, triangle, V, start, row, depth), levels[texture, 0, 0, 2])
    origin = levels[texture, across, down, 0]
    width, height = levels[texture, across, down, 1], levels[texture, across, down, 2]
    u, u_step = _walk(planes, triangle, U, row, (start, last), (depth, last_depth), width)
    v, v_step = _walk(planes, triangle, V, row, (start, last), (depth, last_depth), height)

    clear = 1 - depth / (depth + haze[3]) if depth < SKY_DEPTH else 1.0
    light = veil = 0
    for channel in range(3):
        factor = min(255 / 128, max(0.0, value_at(planes, triangle, RED + channel, start, row) * depth * clear))
        light |= int(128 * factor + 0.5) << 8 * channel
        veil |= int(haze[channel] * (1 - clear) + 0.5) << 8 * channel
    return length, (origin, width + 2, u, u_step, v, v_step), light, veil


@kernel
def _gradient(planes: Floats, triangle: int, plane: int, column: int, row: int, depth: float) -> tuple[float, float]:
    """How much a quantity changes from one column, and from one row, to the next."""
    value = value_at(planes, triangle, plane, column, row) * depth
    return (
        (planes[triangle, plane, 0] - value * planes[triangle, NEARNESS, 0]) * depth,
        (planes[triangle, plane, 1] - value * planes[triangle, NEARNESS, 1]) * depth,
    )


@kernel
def _level(gradient: tuple[float, float], size: int) -> Fixed:
    """How often a texture must be halved along an axis for a pixel to cover about one texel."""
    squared_excess = (gradient[0] ** 2 + gradient[1] ** 2) * (size * (1 / _MOST_TEXELS_PER_PIXEL)) ** 2
    binary_logarithm = (np.float64(squared_excess).view(np.int64) >> 52) - 1023
    return max(0, min((binary_logarithm >> 1) + 1, LEVELS - 1))


@kernel
def _walk(
    planes: Floats,
    triangle: int,
    axis: int,
    row: int,
    columns: tuple[int, int],
    depths: tuple[float, float],
    size: int,
) -> tuple[int, int]:
    """A texture coordinate at a piece's start and its step per pixel, in texels times `_ONE`."""
    first = min(1.0, max(0.0, value_at(planes, triangle, axis, columns[0], row) * depths[0])) * (size * _ONE)
    last = min(1.0, max(0.0, value_at(planes, triangle, axis, columns[1], row) * depths[1])) * (size * _ONE)
    past_border = _ONE // 2
    return int(first) + past_border, int((last - first) * (1 / max(columns[1] - columns[0], 1)))


@kernel
def _fetch(
    texels: Pixels,
    walk: tuple[Fixed, ...],
    step: int,
    light: int,
    veil: int,
    pixel: int,
    batch: Pixels,
    slot: int,
) -> Fixed:
    """Puts what one pixel needs into the batch, and tells whether any of its texels is not transparent."""
    origin, stride, u, u_step, v, v_step = walk
    x, y = u + step * u_step, v + step * v_step
    at = origin + (y >> 16) * stride + (x >> 16)
    top_left, top_right = texels[np.uint64(at)], texels[np.uint64(at + 1)]
    low_left, low_right = texels[np.uint64(at + stride)], texels[np.uint64(at + stride + 1)]
    batch[np.uint64(_TOP_LEFT + slot)], batch[np.uint64(_TOP_RIGHT + slot)] = top_left, top_right
    batch[np.uint64(_LOW_LEFT + slot)], batch[np.uint64(_LOW_RIGHT + slot)] = low_left, low_right
    batch[np.uint64(_SHARES + slot)], batch[np.uint64(_PIXEL + slot)] = x & 0xFFFF | y << 16, pixel
    batch[np.uint64(_LIGHT + slot)], batch[np.uint64(_VEIL + slot)] = light, veil
    return (top_left | top_right | low_left | low_right) != 0


@kernel
def _flush(
    batch: Pixels,
    batch_nearness: Floats,
    shaded: Pixels,
    count: int,
    is_cut_out: bool,
    colours: Pixels,
    mask: Mask,
    nearness: Floats,
) -> None:
    for slot in range(count):
        right, low = batch[_SHARES + slot] >> 8 & 255, batch[_SHARES + slot] >> 24
        upper = mix(batch[_TOP_LEFT + slot], batch[_TOP_RIGHT + slot], right)
        lower = mix(batch[_LOW_LEFT + slot], batch[_LOW_RIGHT + slot], right)
        shaded[slot] = _lit(mix(upper, lower, low), batch[_LIGHT + slot], batch[_VEIL + slot])
    for slot in range(count):
        pixel, class_id, colour = batch[_PIXEL + slot], batch[_LIGHT + slot] >> 24, shaded[slot]
        if not is_cut_out:
            colours[pixel], mask[pixel] = colour, class_id
        elif batch_nearness[slot] > nearness[pixel]:
            alpha = colour >> 24
            colours[pixel] = colour + mix(colours[pixel], 0, alpha + (alpha >> 7))
            if alpha >= 128 and class_id != UNKNOWN:
                mask[pixel], nearness[pixel] = class_id, batch_nearness[slot]


@kernel
def _lit(texel: Fixed, light: Fixed, veil: Fixed) -> Fixed:
    """No channel of the result exceeds its alpha, so blending it in cannot overflow."""
    alpha = np.uint32(texel >> 24)
    colour = alpha << 24
    for shift in range(0, 24, 8):
        value = ((texel >> shift & 255) * (light >> shift & 255) * 2 + (veil >> shift & 255) * alpha + 128) >> 8
        colour |= min(np.uint32(value), alpha) << shift
    return np.uint32(colour)
