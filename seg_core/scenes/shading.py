"""The colour of each pixel: texture, light and haze."""

from typing import Any

import numpy as np

from seg_core.arrays import UNKNOWN, Floats, Mask, Pixels
from seg_core.scenes.atlas import LEVELS
from seg_core.scenes.kernel import kernel
from seg_core.scenes.raster import BLUE, GREEN, NEARNESS, RED, U, V

SKY_DEPTH = 1e5
"""Whatever is farther than this many metres is sky: free of haze, and of infinite depth."""

_LONGEST_PIECE = 32
_MOST_TEXELS_PER_PIXEL = 1.3
# A spread colour holds red, blue, green and alpha 16 bits apart, so one multiplication scales all four.
_LANES = 0x00FF00FF00FF00FF
_ONE = 1 << 16


@kernel
def paint(
    spans: Floats,
    planes: Floats,
    textures: Floats,
    class_ids: Floats,
    levels: Floats,
    texels: Pixels,
    haze: Floats,
    is_cut_out: bool,
    colours: Pixels,
    mask: Mask,
    nearness: Floats,
) -> None:
    """Paints spans into `colours` (RGBA as uint32) and `mask`. `haze`: red, green, blue, metres to half.

    Solid spans must all be visible. Cut-outs must come far to near: they are blended where nothing hides
    them, and claim the mask and the depth where they are at least half opaque.
    """
    for span in range(len(spans)):
        triangle, row, start, end = spans[span, 0], np.uint64(spans[span, 1]), spans[span, 2], spans[span, 3]
        texture, class_id = textures[triangle], class_ids[triangle]
        near_slope = planes[triangle, NEARNESS, 0]
        near_offset = planes[triangle, NEARNESS, 1] * row + planes[triangle, NEARNESS, 2]
        while start < end:
            if is_cut_out and near_slope * start + near_offset <= nearness[row, np.uint64(start)]:
                start += 1
                continue
            # Perspective is exact at the ends of a piece, and within a quarter of a pixel between them.
            depth = 1 / (near_slope * start + near_offset)
            length = min(end - start, _LONGEST_PIECE)
            while length * length * abs(near_slope) * depth > 1 and length > 1:
                length //= 2
            last = start + length - 1
            last_depth = 1 / (near_slope * last + near_offset)
            ends = start, last, row, depth, last_depth

            across = _level(planes, triangle, U, start, row, depth, levels[texture, 0, 0, 1])
            down = _level(planes, triangle, V, start, row, depth, levels[texture, 0, 0, 2])
            width, height = levels[texture, across, down, 1], levels[texture, across, down, 2]
            origin, stride = levels[texture, across, down, 0], width + 2
            u, u_step = _ramp(planes, triangle, U, ends, 1.0, width)
            v, v_step = _ramp(planes, triangle, V, ends, 1.0, height)
            u, v = u + _ONE // 2, v + _ONE // 2  # The border, less half a texel.

            hazy = depth / (depth + haze[3]) if depth < SKY_DEPTH else 0.0
            red, red_step = _ramp(planes, triangle, RED, ends, 4.0, 1 - hazy)
            green, green_step = _ramp(planes, triangle, GREEN, ends, 4.0, 1 - hazy)
            blue, blue_step = _ramp(planes, triangle, BLUE, ends, 4.0, 1 - hazy)
            veil = int(haze[0] * hazy * 256), int(haze[1] * hazy * 256), int(haze[2] * hazy * 256)

            for step in range(length):
                column = np.uint64(start + step)
                x, y = u + step * u_step, v + step * v_step
                at = origin + (y >> 16) * stride + (x >> 16)
                top_left, top_right = texels[np.uint64(at)], texels[np.uint64(at + 1)]
                low_left, low_right = texels[np.uint64(at + stride)], texels[np.uint64(at + stride + 1)]
                here = near_slope * (start + step) + near_offset
                if is_cut_out and (
                    not top_left | top_right | low_left | low_right or here <= nearness[row, column]
                ):
                    continue
                upper = _mix(_spread(top_left), _spread(top_right), x >> 9 & 127)
                lower = _mix(_spread(low_left), _spread(low_right), x >> 9 & 127)
                texel = _mix(upper, lower, y >> 9 & 127)
                alpha = texel >> 48
                colour = (
                    _lit(texel, red + step * red_step, veil[0], alpha)
                    | _lit(texel >> 32, green + step * green_step, veil[1], alpha) << 8
                    | _lit(texel >> 16, blue + step * blue_step, veil[2], alpha) << 16
                )
                if is_cut_out:
                    colour = _over(colour, alpha, colours[row, column])
                    if alpha >= 128 and class_id != UNKNOWN:
                        mask[row, column], nearness[row, column] = class_id, here
                else:
                    mask[row, column] = class_id
                colours[row, column] = colour
            start += length


@kernel
def _level(planes: Floats, triangle: int, axis: int, column: int, row: Any, depth: float, size: int) -> int:
    """How often the texture must be halved along an axis for a pixel to cover about one texel."""
    a, b, c = planes[triangle, axis, 0], planes[triangle, axis, 1], planes[triangle, axis, 2]
    value = (a * column + b * row + c) * depth
    by_column, by_row = a - value * planes[triangle, NEARNESS, 0], b - value * planes[triangle, NEARNESS, 1]
    squared_footprint = (by_column * by_column + by_row * by_row) * (depth * size) ** 2
    level = 0
    while squared_footprint > _MOST_TEXELS_PER_PIXEL**2 and level < LEVELS - 1:
        squared_footprint /= 4
        level += 1
    return level


@kernel
def _ramp(
    planes: Floats, triangle: int, plane: int, ends: tuple[Any, ...], limit: float, scale: float
) -> tuple[int, int]:
    """A plane's scaled value at the start of a piece and its step per pixel, in 16-bit fixed point."""
    start, last, row, depth, last_depth = ends
    slope, offset = planes[triangle, plane, 0], planes[triangle, plane, 1] * row + planes[triangle, plane, 2]
    first_value = min(limit, max(0.0, (slope * start + offset) * depth)) * scale * _ONE
    last_value = min(limit, max(0.0, (slope * last + offset) * last_depth)) * scale * _ONE
    return int(first_value), int((last_value - first_value) * (1 / max(last - start, 1)))


@kernel
def _spread(rgba: Any) -> Any:
    return (np.int64(rgba) | np.int64(rgba) << 24) & _LANES


@kernel
def _mix(first: int, second: int, share: int) -> int:
    """`share` is in 128ths, since 256ths would carry the alpha lane into the sign bit."""
    return (first * (128 - share) + second * share) >> 7 & _LANES


@kernel
def _lit(lane: int, light: int, veil: int, alpha: int) -> int:
    return min(((lane & 255) * light + veil * alpha + _ONE // 2) >> 16, 255)


@kernel
def _over(colour: int, alpha: int, background: int) -> Any:
    total = _spread(colour) + _mix(_spread(background), 0, (alpha + 1) >> 1)
    total = (total | (total >> 8 & _LANES) * 255) & _LANES  # A lane that overflows is white.
    return (total | total >> 24) & 0xFFFFFF
