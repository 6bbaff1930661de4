"""Textured, labelled triangles, and the shapes that are made of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from seg_core.arrays import Floats
from seg_core.frames.camera import Pose

# The columns of a vertex. Texture coordinates run from (0, 0) at the top left to (1, 1).
POSITION, NORMAL, UV, TINT = slice(0, 3), slice(3, 6), slice(6, 8), slice(8, 11)
VERTEX_COLUMNS = 11

_WHOLE_TEXTURE = ((0, 1), (1, 1), (1, 0), (0, 0))
_QUAD_TRIANGLES = [0, 1, 2, 0, 2, 3]


@dataclass(frozen=True)
class Material:
    """What a surface looks like and what it is. With the class `UNKNOWN` a cut-out is a mere shadow."""

    texture: int
    class_id: int
    tint: tuple[float, float, float] = (1.0, 1.0, 1.0)


@dataclass(frozen=True)
class Mesh:
    """Triangles: float32 N x 3 x VERTEX_COLUMNS, N texture ids, N class ids.

    A solid one shows only from the side where its corners run anticlockwise. A cut-out, which is one whose
    texture has transparent parts, shows from both.
    """

    vertices: Floats
    textures: Floats
    class_ids: Floats

    def placed(self, pose: Pose) -> "Mesh":
        vertices = self.vertices.copy()
        rows = vertices.reshape(-1, VERTEX_COLUMNS)
        if pose.roll or pose.pitch or pose.yaw:
            rotation = pose.rotation.T.astype(np.float32)
            rows[:, POSITION], rows[:, NORMAL] = rows[:, POSITION] @ rotation, rows[:, NORMAL] @ rotation
        for axis, offset in enumerate((pose.x, pose.y, pose.z)):
            rows[:, axis] += offset
        return replace(self, vertices=vertices)

    def tinted(self, factor: ArrayLike) -> "Mesh":
        vertices = self.vertices.copy()
        vertices[..., TINT] *= np.asarray(factor, np.float32)
        return replace(self, vertices=vertices)


def join(meshes: Iterable[Mesh]) -> Mesh:
    parts = list(meshes)
    return Mesh(
        np.concatenate([part.vertices for part in parts]),
        np.concatenate([part.textures for part in parts]),
        np.concatenate([part.class_ids for part in parts]),
    )


def quad(
    corners: ArrayLike, material: Material, uv: ArrayLike = _WHOLE_TEXTURE, normals: ArrayLike | None = None
) -> Mesh:
    """Four corners as seen from the front: bottom left, bottom right, top right, top left."""
    points = np.asarray(corners, np.float64)
    if normals is None:
        normals = _cross(points[2] - points[0], points[3] - points[1])
    return _triangles(_vertices(points, normals, uv, material)[_QUAD_TRIANGLES], material)


def card(extent: Sequence[float], material: Material) -> Mesh:
    """An upright picture that faces a camera looking along x. `extent`: left, bottom, right, top."""
    left, bottom, right, top = extent
    return quad([(0, -left, bottom), (0, -right, bottom), (0, -right, top), (0, -left, top)], material)


def patch(x: Sequence[float], y: Sequence[float], z: float, material: Material) -> Mesh:
    """A level rectangle between two x and two y, with its texture's top toward x."""
    return quad([(x[0], y[1], z), (x[0], y[0], z), (x[1], y[0], z), (x[1], y[1], z)], material)


def box(x: Sequence[float], y: Sequence[float], z: Sequence[float], material: Material) -> Mesh:
    """A block between two values on each axis, with the whole texture on each face."""
    corners = np.array([(a, b, c) for a in x for b in y for c in z], np.float64)
    faces = [[2, 0, 1, 3], [4, 6, 7, 5], [0, 4, 5, 1], [6, 2, 3, 7], [2, 6, 4, 0], [1, 5, 7, 3]]
    normals = np.array([(-1, 0, 0), (1, 0, 0), (0, -1, 0), (0, 1, 0), (0, 0, -1), (0, 0, 1)])
    vertices = _vertices(corners[np.array(faces)], normals[:, None], _WHOLE_TEXTURE, material)
    return _triangles(vertices[:, _QUAD_TRIANGLES], material)


def loft(rings: Floats, material: Material) -> Mesh:
    """A smooth skin over closed rings (rings x points x 3). The texture's top is at the first ring."""
    along = np.gradient(rings, axis=0)
    around = np.roll(rings, -1, axis=1) - np.roll(rings, 1, axis=1)
    normals = _cross(around, along)
    outward = 1 if np.sum(normals * (rings - rings.mean(axis=1, keepdims=True))) > 0 else -1
    ring_count, point_count = rings.shape[:2]
    closed = outward * np.arange(point_count + 1) % point_count
    uv = np.stack(np.meshgrid(np.linspace(0, 1, point_count + 1), np.linspace(0, 1, ring_count)), axis=-1)
    grid = _vertices(rings[:, closed], outward * normals[:, closed], uv, material)
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    return _triangles(np.stack([a, b, c, a, c, d], axis=2), material)


def column(sections: ArrayLike, material: Material, sides: int = 6) -> Mesh:
    """A trunk or a limb through level ellipses, each given as x, y, z, radius in x, radius in y."""
    table = np.asarray(sections, np.float64)
    angles = np.arange(sides) * 2 * np.pi / sides
    rings = np.repeat(table[:, None, :3], sides, axis=1)
    rings[..., :2] += table[:, None, 3:] * np.column_stack([np.cos(angles), np.sin(angles)])
    return loft(rings, material)


def _cross(a: Floats, b: Floats) -> Floats:
    # Several times faster than np.cross on arrays this small.
    first, second = [1, 2, 0], [2, 0, 1]
    return np.asarray(a[..., first] * b[..., second] - a[..., second] * b[..., first])


def _vertices(positions: Floats, normals: ArrayLike, uv: ArrayLike, material: Material) -> Floats:
    vertices = np.empty((*positions.shape[:-1], VERTEX_COLUMNS), np.float32)
    directions = np.asarray(normals, np.float64)
    vertices[..., POSITION] = positions
    vertices[..., NORMAL] = directions / np.maximum(np.linalg.norm(directions, axis=-1, keepdims=True), 1e-12)
    vertices[..., UV] = uv
    vertices[..., TINT] = material.tint
    return vertices


def _triangles(vertices: Floats, material: Material) -> Mesh:
    triangles = np.ascontiguousarray(vertices.reshape(-1, 3, VERTEX_COLUMNS))
    count = len(triangles)
    return Mesh(triangles, np.full(count, material.texture, np.int32), np.full(count, material.class_id, np.uint8))
