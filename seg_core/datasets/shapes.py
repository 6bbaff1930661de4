"""Labels that are outlines and painted regions, drawn as a mask."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from seg_core.arrays import UNKNOWN, Floats, Mask, Size
from seg_core.datasets.dataset import Dataset, Sample, Shape, Splits, size_mismatch
from seg_core.datasets.legend import Legend
from seg_core.datasets.raster import Patch, Runs, expand_runs, fill_polygon
from seg_core.errors import SegError

RELATIVE = (1, 1)
"""The canvas of coordinates that are shares of the picture's width and height."""
_MAX_COORDINATE = 1e6


def as_points(coordinates: Any) -> Floats:
    """From a JSON list of x, y pairs, nested or flat."""
    numbers = np.array(coordinates, float)
    if numbers.size % 2 or not (np.abs(numbers) < _MAX_COORDINATE).all():
        raise ValueError("each corner needs an x and a y in pixels")
    return numbers.reshape(-1, 2)


def declared_size(width: Any, height: Any) -> Size | None:
    return (int(width), int(height)) if width and height else None


def box(class_id: int, corner: Floats, opposite: Floats) -> Shape:
    (x0, y0), (x1, y1) = corner, opposite
    return Shape(class_id, np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], float), is_box=True)


@dataclass(frozen=True, eq=False)
class Region:
    """Painted pixels, as runs down the columns of a window."""

    class_id: int
    runs: Runs
    size: Size
    left: int = 0
    top: int = 0

    def patch(self, canvas: Size) -> Patch:
        inside = expand_runs(self.runs).reshape(self.size).T
        rows = slice(max(-self.top, 0), max(canvas[1] - self.top, 0))
        columns = slice(max(-self.left, 0), max(canvas[0] - self.left, 0))
        return Patch(max(self.left, 0), max(self.top, 0), inside[rows, columns])


@dataclass(frozen=True, eq=False)
class Drawing:
    """All that is marked in one picture."""

    image: Path
    label: Path
    marks: Sequence[Shape | Region]
    canvas: Size | None
    """The size of the picture that was labelled, where the file gives it."""
    empty: int

    def sample(self) -> Sample:
        return Sample(self.image, self.label, self, self.shapes)

    def shapes(self, size: Size) -> list[Shape]:
        if self.canvas and self.canvas not in (RELATIVE, size):
            raise size_mismatch(self.label, self.canvas, self.image, size)
        scale = size if self.canvas == RELATIVE else (1, 1)
        return [replace(mark, points=mark.points * scale) for mark in self.marks if isinstance(mark, Shape)]

    def __call__(self, size: Size) -> Mask:
        shapes = self.shapes(size)
        boxes = [(UNKNOWN, fill_polygon(shape.points, size)) for shape in shapes if shape.is_box]
        patches = [(shape.class_id, fill_polygon(shape.points, size)) for shape in shapes if not shape.is_box]
        patches += [(mark.class_id, mark.patch(size)) for mark in self.marks if isinstance(mark, Region)]
        # No format says what is in front, and a small object is lost if a large one is drawn over it.
        patches.sort(key=lambda entry: -np.count_nonzero(entry[1].inside))
        ids = np.full(size[::-1], self.empty, np.uint8)
        for class_id, patch in boxes + patches:
            ids[patch.window][patch.inside] = class_id
        return ids


def _is_rectangle(shape: Shape) -> bool:
    xs, ys = shape.points.T
    return len(xs) in (4, 5) and len(set(xs.tolist())) == len(set(ys.tolist())) == 2


def drawn_dataset(root: Path, layout: str, legend: Legend, splits: Splits, notes: Sequence[str] = ()) -> Dataset:
    """A data set of drawings, with notes on its boxes."""
    drawings = [sample.draw for samples in splits.sound.values() for sample in samples]
    marks = [mark for drawing in drawings if isinstance(drawing, Drawing) for mark in drawing.marks]
    boxes = sum(isinstance(mark, Shape) and mark.is_box for mark in marks)
    if boxes == len(marks) and not splits.faults:
        found = "only boxes, which do not say which pixels belong to an object" if boxes else "no labels"
        raise SegError(f"{root} holds {found}. Label polygons or masks, and export them for segmentation.")
    notes = [*legend.notes, *notes]
    if boxes:
        notes.append(f"{boxes} of {len(marks)} shapes are plain boxes. Their pixels are unknown, unless outlined.")
    rectangles = sum(isinstance(mark, Shape) and not mark.is_box and _is_rectangle(mark) for mark in marks)
    if rectangles > len(marks) / 2:
        notes.append(f"{rectangles} of {len(marks)} shapes are rectangles written as polygons. They are filled whole.")
    return Dataset(root, layout, legend.classes, splits, tuple(notes))
