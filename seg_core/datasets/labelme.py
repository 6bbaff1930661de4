"""LabelMe: a JSON file of named shapes for each picture."""

import base64
import contextlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from seg_core.datasets.dataset import Dataset, Sample, Shape, Splits, Unlabelled
from seg_core.datasets.folders import IMAGE_FOLDERS, child, files_under, locate, split_folders
from seg_core.datasets.legend import Legend, gather_names, make_legend
from seg_core.datasets.raster import runs_of
from seg_core.datasets.shapes import Drawing, Region, as_points, box, declared_size, drawn_dataset
from seg_core.datasets.texts import as_name, read_json, reading
from seg_core.errors import SegError
from seg_core.frames.codecs import open_picture
from seg_core.recordings.images import IMAGE_SUFFIXES

_WITHOUT_AREA = ("point", "points", "line", "linestrip")
_TURN = np.linspace(0, 2 * np.pi, 128, endpoint=False)
_FILES_TO_SAMPLE = 5


def _read_without_picture(path: Path) -> Any:
    document = read_json(path)
    if isinstance(document, dict):
        document.pop("imageData", None)
    return document


def _mark(shape: dict[str, Any], class_id: int) -> Shape | Region:
    kind, points = shape.get("shape_type") or "polygon", as_points(shape["points"])
    if kind == "rectangle":
        return box(class_id, points.min(axis=0), points.max(axis=0))
    if kind == "circle":
        centre, rim = points
        return Shape(class_id, centre + np.linalg.norm(rim - centre) * np.c_[np.cos(_TURN), np.sin(_TURN)])
    if kind == "mask":
        painted = open_picture(base64.b64decode(shape["mask"])).convert("L")
        left, top = map(int, points.min(axis=0))
        return Region(class_id, runs_of(np.asarray(painted).T.ravel() > 0), painted.size, left, top)
    if kind not in ("polygon", "oriented_rectangle", "rotation"):
        raise ValueError(f"the shape type '{kind}' is not supported")
    if not len(points):
        raise ValueError("it has no points")
    return Shape(class_id, points)


def _areas(read: Callable[[Path], Any], path: Path) -> list[tuple[str, dict[str, Any]]]:
    with reading(path, "its shapes"):
        shapes = [shape for shape in read(path)["shapes"] if shape.get("shape_type") not in _WITHOUT_AREA]
        return [(as_name(shape["label"]), shape) for shape in shapes]


def _read_split(read: Callable[[Path], Any], folder: Path, names: list[str], legend: Legend) -> list[Sample]:
    pictures = {path.with_suffix(""): path for path in files_under(folder, IMAGE_SUFFIXES)}
    picture_folder = child(folder, *IMAGE_FOLDERS) or folder
    samples = []
    for path in files_under(folder, [".json"]):
        marks = []
        for name, shape in _areas(read, path):
            with reading(path, f"a shape of '{name}'"):
                marks.append(_mark(shape, legend.ids[names.index(name)]))
        with reading(path, "its picture"):
            document = read(path)
            # People rename a picture and its labels together, which leaves the path inside stale.
            picture = pictures.get(path.with_suffix(""))
            picture = picture or locate(document["imagePath"], [path.parent, picture_folder], path)
            canvas = declared_size(document.get("imageWidth"), document.get("imageHeight"))
        samples.append(Drawing(picture, path, marks, canvas, legend.empty).sample())
    if not samples:
        raise SegError(f"{folder} holds no LabelMe files. Label its pictures, or move it away.")
    return samples


def _is_labelme(read: Callable[[Path], Any], path: Path) -> bool:
    with contextlib.suppress(SegError):
        return isinstance(document := read(path), dict) and "shapes" in document
    return False


def open_labelme(root: Path, unlabelled: Unlabelled) -> Dataset | None:
    read = cache(_read_without_picture)
    folders = split_folders(root) or {"all": root}
    files = [path for folder in folders.values() for path in files_under(folder, [".json"])]
    if not any(_is_labelme(read, path) for path in sorted(files, key=lambda p: p.stat().st_size)[:_FILES_TO_SAMPLE]):
        return None
    names = sorted(gather_names(lambda path: [name for name, _ in _areas(read, path)], files), key=str.casefold)
    legend = make_legend(dict(enumerate(names)), unlabelled, root)
    splits = Splits({name: partial(_read_split, read, folder, names, legend) for name, folder in folders.items()})
    samples = [sample for split in splits.sound.values() for sample in split]
    pictures = {path for name in splits.sound for path in files_under(folders[name], IMAGE_SUFFIXES)}
    notes = []
    if left_out := pictures - {sample.image for sample in samples}:
        notes.append(f"{len(left_out)} pictures, such as {min(left_out)}, have no label file and are left out.")
    if thin := sum(len(read(sample.label)["shapes"]) - len(_areas(read, sample.label)) for sample in samples):
        notes.append(f"{thin} points and lines have no area and are left out.")
    return drawn_dataset(root, "LabelMe", legend, splits, notes)
