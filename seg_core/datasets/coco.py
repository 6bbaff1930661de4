"""COCO: one JSON file a split, with polygons, run-length codes or boxes."""

import re
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from seg_core.datasets.dataset import SPLIT_NAMES, Dataset, Sample, Shape, Splits, Unlabelled
from seg_core.datasets.folders import IMAGE_FOLDERS, child, entries, locate, split_folders
from seg_core.datasets.legend import Legend, gather_names, make_legend
from seg_core.datasets.raster import Runs
from seg_core.datasets.shapes import Drawing, Region, as_points, box, declared_size, drawn_dataset
from seg_core.datasets.texts import as_name, read_json, reading
from seg_core.errors import SegError

_OTHER_TASKS = ("captions", "person_keypoints", "image_info", "panoptic", "stuff")
_MAX_RUN_BITS = 35


def decode_runs(code: str) -> Runs:
    """Five bits a character, lowest first. From the fourth on, a number is the change from two runs before."""
    numbers = []
    value = bits = 0
    for character in code.encode("ascii"):
        group = character - ord("0")
        if not 0 <= group < 64 or bits >= _MAX_RUN_BITS:
            raise ValueError("its run-length code is damaged")
        value |= (group & 31) << bits
        bits += 5
        if not group & 32:
            numbers.append(value - (1 << bits) if group & 16 else value)
            value = bits = 0
    runs = np.array(numbers, np.int64)
    runs[1::2], runs[2::2] = runs[1::2].cumsum(), runs[2::2].cumsum()
    return runs


def _marks(annotation: dict[str, Any], class_id: int) -> list[Shape | Region]:
    outlines = annotation.get("segmentation") or []
    if isinstance(outlines, dict):
        counts, (height, width) = outlines["counts"], map(int, outlines["size"])
        runs = decode_runs(counts) if isinstance(counts, str) else np.array(counts, np.int64).ravel()
        if (runs < 0).any() or sum(runs.tolist()) != width * height:
            raise ValueError(f"its run-length code does not add up to {width} x {height} pixels")
        return [Region(class_id, runs, (width, height))]
    outlines = outlines if all(isinstance(outline, list) for outline in outlines) else [outlines]
    if polygons := [points for points in map(as_points, outlines) if len(points) > 2]:
        return [Shape(class_id, points) for points in polygons]
    corner, extent = as_points(annotation["bbox"])
    return [box(class_id, corner, corner + extent)]


def _categories(read: Callable[[Path], Any], path: Path) -> dict[str, str]:
    """Names by id. Ids are compared as text, since tools write both 1 and "1"."""
    with reading(path, "its categories"):
        categories = read(path)["categories"]
        # Roboflow lists the project as a first category, the parent of the others.
        parents = {str(entry.get("supercategory")) for entry in categories}
        used = {str(entry.get("category_id")) for entry in read(path)["annotations"]}
        listed = {str(entry["id"]): entry for entry in sorted(categories, key=lambda entry: int(entry["id"]))}
        if len(listed) < len(categories):
            raise ValueError("two have the same id")
        return {
            key: as_name(entry["name"])
            for key, entry in listed.items()
            if key in used or entry.get("supercategory") != "none" or entry["name"] not in parents
        }


def _picture_folders(path: Path) -> list[Path]:
    """The split's own folders come first: each split may have a 0001.jpg."""
    homes = [path.parent, path.absolute().parent.parent]
    homes = [folder for home in homes for folder in (child(home, *IMAGE_FOLDERS), home) if folder]
    subset = path.stem.removeprefix("instances_")
    own = [child(home, subset) or split_folders(home).get(_split_of(path)) for home in homes]
    return [folder for folder in own if folder and folder.is_dir()] + homes


def _read_split(read: Callable[[Path], Any], paths: list[Path], names: list[str], legend: Legend) -> list[Sample]:
    path, *others = paths
    if others:
        raise SegError(f"{path} and {others[0]} label the same split. Give the one to use.")
    class_ids = {key: legend.ids[names.index(name)] for key, name in _categories(read, path).items()}
    with reading(path, "its images"):
        images = {str(entry["id"]): entry for entry in read(path)["images"]}
        if not images or len(images) < len(read(path)["images"]):
            raise ValueError("two have the same id" if images else "there are none")
    marks: dict[str, list[Shape | Region]] = {key: [] for key in images}
    for position, annotation in enumerate(read(path)["annotations"]):
        with reading(path, f"annotation {annotation.get('id', position)}"):
            for field, known in (("image_id", images), ("category_id", class_ids)):
                if str(annotation[field]) not in known:
                    raise ValueError(f"its {field} {annotation[field]} is not listed")
            marks[str(annotation["image_id"])] += _marks(annotation, class_ids[str(annotation["category_id"])])
    folders, samples = _picture_folders(path), []
    for key, image in images.items():
        with reading(path, f"image {key}"):
            sizes = {mark.size for mark in marks[key] if isinstance(mark, Region)}
            sizes.update(filter(None, [declared_size(image.get("width"), image.get("height"))]))
            if len(sizes) > 1:
                raise ValueError(f"it and its run-length codes have the sizes {sorted(sizes)}")
            picture = locate(image["file_name"], folders, path)
            samples.append(Drawing(picture, path, marks[key], min(sizes, default=None), legend.empty).sample())
    return samples


def _split_of(path: Path) -> str:
    words = [*re.findall("[a-z]+", path.stem.lower()), path.absolute().parent.name.lower()]
    return next((SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES), "all")


def _may_be_coco(read: Callable[[Path], Any], path: Path) -> bool:
    try:
        return isinstance(document := read(path), dict) and not {"annotations", "images"}.isdisjoint(document)
    except SegError:
        return True  # Its split reports the damage.


def open_coco(root: Path, unlabelled: Unlabelled) -> Dataset | None:
    found = [root]
    if root.is_dir():
        folders = filter(None, [root, child(root, "annotations"), *split_folders(root).values()])
        found = [path for folder in folders for path in entries(folder) if not path.name.startswith(_OTHER_TASKS)]
    read = cache(read_json)
    files: dict[str, list[Path]] = {}
    for path in found:
        if path.suffix.lower() == ".json" and _may_be_coco(read, path):
            files.setdefault(_split_of(path), []).append(path)
    if not files:
        return None
    if "train" in files:
        files.pop("all", None)  # The file that the splits were cut from.
    names = gather_names(lambda path: _categories(read, path).values(), [paths[0] for paths in files.values()])
    legend = make_legend(dict(enumerate(names)), unlabelled, root)
    splits = Splits({name: partial(_read_split, read, paths, names, legend) for name, paths in files.items()})
    return drawn_dataset(root, "COCO", legend, splits)
