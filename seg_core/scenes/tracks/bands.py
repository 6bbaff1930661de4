"""The one brush: a band that follows a line on the ground, filtered over each pixel's footprint."""

import math
from enum import IntEnum
from typing import NamedTuple

from seg_core.arrays import Floats, Mask
from seg_core.compiling import compiled
from seg_core.scenes.tracks.textures import LARGEST_GRAIN, LEVELS, STONES, TILE_HEIGHT, TILE_WIDTH

_kernel = compiled(error_model="numpy", fastmath=True)
_THINNEST_TRACK_PIXELS = 3.0


class Surface(IntEnum):
    UNCHANGED = 0
    """The old label holds."""
    TRACK = 1
    """From the outer edge of one rail to the outer edge of the other."""
    BED = 2
    """Ballast, sleeper ends, gravel or grass outside a track: neither road nor rail."""
    UNSURE = 3
    """A track too far or too thin to tell."""


class Band(NamedTuple):
    """Lies on both sides of its line, from `inner` to `outer`. Lengths are metres."""

    colour: Floats
    """Relative to the road that it covers, so that it takes on that road's light."""
    inner: float
    outer: float
    opacity: float = 1
    surface: float = Surface.UNCHANGED
    top: float = 0
    bottom: float = 0
    """Depths below the rail heads. A band with two different ones shows its side."""
    softness: float = 0
    raggedness: float = 0
    material: float = STONES
    grain: float = 0.02
    contrast: float = 0
    mottle: float = 0.06
    bareness: float = -9
    """The band is missing where the blotches, of deviation 1, are below this."""
    gloss: float = 0
    """The share of its colour that is mirrored sky."""
    period: float = 0
    length: float = 0
    start: float = 0
    """With a period, the band is a row of blocks of this length, the first at `start`."""
    block_width: float = 0


class View(NamedTuple):
    """A level camera above y = 0 that looks along x, so that each row of pixels shows one distance."""

    horizon: float
    centre_column: float
    focal_length: float
    height: float


@_kernel
def _unit(value: float) -> float:
    return min(1.0, max(0.0, value))


@_kernel
def _blocks(position: float, share: float, footprint: float) -> float:
    """How much of a footprint is covered by blocks that fill `share` of every unit."""
    if footprint > 1:
        return share
    start, end = position - footprint / 2, position + footprint / 2
    first, last = math.floor(start), math.floor(end)
    return ((last - first) * share + min(end - last, share) - min(start - first, share)) / footprint


@_kernel
def draw_band(
    layer: Floats,
    surface: Mask,
    band: Band,
    view: View,
    lines: Floats,
    light: Floats,
    sky: Floats,
    blotches: Floats,
    grains: Floats,
    shift: int,
) -> None:
    """Draws into premultiplied RGBA. `lines` holds, by line and row, its y, its slope and the length along it."""
    rows, columns = surface.shape
    material, label = int(band.material), int(band.surface)
    top, bottom = 1 + band.top / view.height, 1 + band.bottom / view.height
    for row in range(rows):
        scale = (row - view.horizon) / view.height
        distance = view.focal_length / scale
        row_length = 1.3 * distance / (row - view.horizon)
        level = max(0.0, 2 * math.log2(LARGEST_GRAIN / (band.grain * scale)))
        coarse = min(int(level), LEVELS - 2)
        share = min(1.0, level - coarse)
        # Two unrelated tiles would lose contrast when mixed. Past the last level, grains average out.
        gain = 0.8 ** max(0.0, level - LEVELS + 1) / math.hypot(share, 1 - share)
        coarse_row = grains[material, coarse, (row + shift) % TILE_HEIGHT]
        fine_row = grains[material, coarse + 1, (row + shift) % TILE_HEIGHT]
        coarse_gain, fine_gain = gain * (1 - share), gain * share
        for line in range(len(lines)):
            y, slope, along = lines[line, row, 0], lines[line, row, 1], lines[line, row, 2]
            stretch = math.hypot(1, slope)
            # Something lower than the rail heads shows in this row from farther away.
            top_middle = view.centre_column - scale * (y + slope * distance * (top - 1)) / top
            bottom_middle = view.centre_column - scale * (y + slope * distance * (bottom - 1)) / bottom
            along += stretch * distance * (top - 1) - band.start
            top_scale, bottom_scale = scale * stretch / top, scale * stretch / bottom
            for side in range(1 if band.inner == 0 else 2):
                low = -band.outer if side == 0 else band.inner
                high = -band.inner if side == 0 and band.inner else band.outer
                left = min(top_middle + low * top_scale, bottom_middle + low * bottom_scale)
                right = max(top_middle + high * top_scale, bottom_middle + high * bottom_scale)
                # An edge that slants across the picture crosses many pixels of one row.
                slant = math.hypot(1, (y - slope * distance - stretch * (low + high) / 2) / view.height)
                blur, rag = slant + band.softness * top_scale, band.raggedness * top_scale
                thin = label == Surface.TRACK and right - left < _THINNEST_TRACK_PIXELS * (1 + slant)
                reach = blur / 2 + 3 * rag
                for column in range(max(0, int(left - reach)), min(columns, int(right + reach) + 2)):
                    texel = (column + shift) % TILE_WIDTH
                    relief = coarse_gain * coarse_row[texel, 1] + fine_gain * fine_row[texel, 1]
                    blotch = blotches[row, column, material] + 0.4 * relief
                    fray = max(0.0, (right - left) / 2 + rag * blotch)
                    aside = column - (left + right) / 2
                    cover = _unit((aside + fray) / blur + 0.5) - _unit((aside - fray) / blur + 0.5)
                    cover *= _unit(1.5 * (blotch - band.bareness))
                    if cover <= 0:
                        continue
                    if label and cover >= 0.5 and surface[row, column] != Surface.TRACK:
                        surface[row, column] = Surface.UNSURE.value if thin else label
                    tone = 1 + band.mottle * blotches[row, column, 2]
                    if band.period:
                        across = (top_middle - column) / top_scale
                        position = (along + across * slope + 0.3 * band.raggedness * relief) / band.period
                        footprint = (row_length + abs(slope) / top_scale) / band.period
                        cover *= _blocks(position, band.length / band.period, footprint)
                        block = math.floor(position)
                        if band.block_width:
                            position = across / band.block_width + block / 2
                            cover *= _blocks(position, 0.9, slant / top_scale / band.block_width)
                            block = 17 * block + math.floor(position)
                        tone += 0.3 * _unit(1.5 - footprint) * ((block * block * 7919 + shift) % 251 / 251 - 0.5)
                    cover *= band.opacity
                    for channel in range(3):
                        grain = coarse_gain * coarse_row[texel, channel] + fine_gain * fine_row[texel, channel]
                        matt = band.colour[channel] * light[row, column, channel] * (1 + band.contrast * grain)
                        colour = tone * (matt + band.gloss * (sky[channel] - matt))
                        layer[row, column, channel] += cover * (colour - layer[row, column, channel])
                    layer[row, column, 3] += cover * (1 - layer[row, column, 3])
