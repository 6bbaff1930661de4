"""Which triangle each pixel sees.

A projected triangle is nine planes a * column + b * row + c over the picture: its three edges, positive
inside, then 1, u, v, red, green and blue, each divided by depth. Set up in homogeneous coordinates, these
hold even for a triangle that reaches behind the camera, so nothing needs clipping.

A span is a run of pixels in one row: triangle, row, first column, column after the last.
"""

import math

import numpy as np

from seg_core.arrays import Floats, Pixels, Size
from seg_core.scenes.kernel import kernel, mix
from seg_core.scenes.mesh import NORMAL, TINT, UV

Triple = tuple[float, float, float]

NEARNESS, U, V, RED, GREEN, BLUE = range(3, 9)
PLANE_COUNT = 9
NOBODY = -1

_NORMAL, _UV, _TINT = NORMAL.start, UV.start, TINT.start
_EDGE_ON = 1e-9
_MARGIN = 1e-6  # On a pixel centre a triangle's edges decide, not the rounding of its bounds.


@kernel
def value_at(planes: Floats, triangle: int, plane: int, column: int, row: int) -> float:
    a, b, c = planes[triangle, plane, 0], planes[triangle, plane, 1], planes[triangle, plane, 2]
    return float(a * column + (b * row + c))


@kernel
def bound(vertices: Floats, two_sided: Floats, projection: Floats, size: Size, rows: Floats) -> None:
    """Fills in the rows that each triangle may touch: the first and the one after the last."""
    width, height = size
    for triangle in range(len(vertices)):
        rows[triangle, 0] = rows[triangle, 1] = 0
        corners = _corners(vertices, triangle, projection)
        volume = _dot(corners[0], _cross(corners[1], corners[2]))
        if not (abs(volume) if two_sided[triangle] else -volume) > _EDGE_ON:
            continue
        left, top, right, bottom = math.inf, math.inf, -math.inf, -math.inf
        for x, y, depth in corners:
            if depth > 0:
                left, right = min(left, x / depth), max(right, x / depth)
                top, bottom = min(top, y / depth), max(bottom, y / depth)
        if left <= right and min(corners[0][2], corners[1][2], corners[2][2]) <= 0:
            left, top, right, bottom = 0.0, 0.0, float(width), float(height)
        left, top = max(left - _MARGIN, 0.0), max(top - _MARGIN, 0.0)
        right, bottom = min(right + _MARGIN, width - 1.0), min(bottom + _MARGIN, height - 1.0)
        if left <= right and top <= bottom and math.ceil(left) <= right:
            rows[triangle, 0], rows[triangle, 1] = math.ceil(top), math.floor(bottom) + 1


@kernel
def set_up(vertices: Floats, chosen: Floats, projection: Floats, light: Floats, planes: Floats) -> None:
    """Fills in the planes of the chosen triangles. `light`: toward the sun, sun, sky and ground colours."""
    for index in range(len(chosen)):
        triangle = chosen[index]
        corners = _corners(vertices, triangle, projection)
        edges = _cross(corners[1], corners[2]), _cross(corners[2], corners[0]), _cross(corners[0], corners[1])
        volume = _dot(corners[0], edges[0])
        for plane in range(PLANE_COUNT):
            planes[index, plane, 0] = planes[index, plane, 1] = planes[index, plane, 2] = 0.0
        for corner in range(3):
            facing_sun = 0.0
            for axis in range(3):
                facing_sun += vertices[triangle, corner, _NORMAL + axis] * light[0, axis]
            facing_sky = 0.5 + 0.5 * vertices[triangle, corner, _NORMAL + 2]
            for term in range(3):
                planes[index, corner, term] = edges[corner][term] if volume > 0 else -edges[corner][term]
                weight = edges[corner][term] * (1 / volume)
                planes[index, NEARNESS, term] += weight
                planes[index, U, term] += weight * vertices[triangle, corner, _UV]
                planes[index, V, term] += weight * vertices[triangle, corner, _UV + 1]
                for channel in range(3):
                    lit = max(facing_sun, 0.0) * light[1, channel]
                    lit += facing_sky * light[2, channel] + (1 - facing_sky) * light[3, channel]
                    tint = vertices[triangle, corner, _TINT + channel]
                    planes[index, RED + channel, term] += weight * lit * tint


@kernel
def scan(planes: Floats, rows: Floats, order: Floats, width: int, spans: Floats) -> int:
    """Cuts triangles into spans and returns their number. A pixel on a shared edge goes to just one side."""
    count = 0
    for triangle in order:
        for row in range(rows[triangle, 0], rows[triangle, 1]):
            left, right = 0.0, float(width)
            for edge in range(3):
                slope, offset = planes[triangle, edge, 0], value_at(planes, triangle, edge, 0, row)
                if slope > 0:
                    left = max(left, -offset / slope)
                elif slope < 0:
                    right = min(right, -offset / slope)
                elif offset < 0 or (offset == 0 and planes[triangle, edge, 1] <= 0):
                    right = 0.0
            if left < right and math.ceil(left) < right:
                spans[count, 0], spans[count, 1] = triangle, row
                spans[count, 2], spans[count, 3] = math.ceil(left), math.ceil(right)
                count += 1
    return count


@kernel
def keep_nearest(spans: Floats, planes: Floats, nearness: Floats, owners: Floats) -> None:
    """Leaves in each pixel the nearest triangle and its inverse depth."""
    for span in range(len(spans)):
        triangle, row = spans[span, 0], spans[span, 1]
        slope, offset = planes[triangle, NEARNESS, 0], value_at(planes, triangle, NEARNESS, 0, row)
        # Unsigned indices spare Numba's test for negative ones, which lets the loop be vectorised.
        for column in range(np.uint32(spans[span, 2]), np.uint32(spans[span, 3])):
            here = np.float32(slope * column + offset)
            if here > nearness[row, column]:
                nearness[row, column] = here
                owners[row, column] = triangle


@kernel
def owned_spans(owners: Floats, spans: Floats) -> int:
    """Lists the runs of pixels that see one triangle, and returns their number."""
    height, width = owners.shape
    count = 0
    for row in range(height):
        start = 0
        while start < width:
            owner, stop = owners[row, start], start + 1
            while stop < width and owners[row, np.uint64(stop)] == owner:
                stop += 1
            if owner != NOBODY:
                spans[count, 0], spans[count, 1], spans[count, 2], spans[count, 3] = owner, row, start, stop
                count += 1
            start = stop
    return count


@kernel
def smooth_edges(spans: Floats, planes: Floats, nearness: Floats, colours: Pixels) -> None:
    """Removes the stairs from outlines: the two pixels astride an edge are mixed as it divides them."""
    height, width = nearness.shape
    for span in range(len(spans)):
        triangle, row, start, stop = spans[span, 0], spans[span, 1], spans[span, 2], spans[span, 3]
        for edge in range(3):
            a, b, c = planes[triangle, edge, 0], planes[triangle, edge, 1], planes[triangle, edge, 2]
            fall = max(abs(a), abs(b))
            if min(a * start, a * (stop - 1)) + b * row + c >= fall:
                continue
            out_x, out_y = (-1 if a > 0 else 1, 0) if abs(a) > abs(b) else (0, -1 if b > 0 else 1)
            for step in range(stop - start):
                column = start + step if a > 0 else stop - 1 - step
                inside = a * column + b * row + c
                if inside >= fall or not (0 <= row + out_y < height and 0 <= column + out_x < width):
                    break
                here = np.uint64(row), np.uint64(column)
                there = np.uint64(row + out_y), np.uint64(column + out_x)
                own = value_at(planes, triangle, NEARNESS, column, row)
                # Neither pixel may be covered by something nearer, such as a cut-out.
                if nearness[there] <= nearness[here] < 1.001 * own:
                    overlap = int(256 * inside / fall) - 128
                    source, target = (here, there) if overlap > 0 else (there, here)
                    colours[target] = mix(colours[target], colours[source], abs(overlap))


@kernel
def _corners(vertices: Floats, triangle: int, matrix: Floats) -> tuple[Triple, Triple, Triple]:
    return (
        _project(vertices, triangle, 0, matrix),
        _project(vertices, triangle, 1, matrix),
        _project(vertices, triangle, 2, matrix),
    )


@kernel
def _project(vertices: Floats, triangle: int, corner: int, matrix: Floats) -> Triple:
    x, y, z = vertices[triangle, corner, 0], vertices[triangle, corner, 1], vertices[triangle, corner, 2]
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3],
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3],
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3],
    )


@kernel
def _dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def _cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
