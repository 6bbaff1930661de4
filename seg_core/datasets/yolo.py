"""YOLO: a text file for each picture, with a line for each object: its class, then a polygon or a box."""

import contextlib
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from seg_core.datasets.class_files import CLASS_FILES, ClassList, find_class_file, read_class_file
from seg_core.datasets.dataset import SPLIT_NAMES, Dataset, Sample, Shape, Splits, Unlabelled
from seg_core.datasets.folders import by_pairing_key, child, entries, files_under, locate, pictures_under, split_folders
from seg_core.datasets.legend import Legend, make_legend
from seg_core.datasets.shapes import RELATIVE, Drawing, box, drawn_dataset
from seg_core.datasets.texts import read_lines
from seg_core.errors import SegError
from seg_core.settings import read_yaml

YAML_SUFFIXES = (".yaml", ".yml")
# Tools let a corner be dragged a little out of the picture. Pixel coordinates are far beyond this.
_MAX_OVERHANG = 0.5


def _parse_line(line: str, legend: Legend, where: str) -> Shape:
    fields = line.partition("#")[0].strip(",; \t")
    if "," in fields and "." not in fields and re.search(r"\d[\s;]+\d", fields):
        raise SegError(f"{where} has decimal commas. Write 0.5, not 0,5.")
    try:
        numbers = np.array(re.split(r"[\s,;]+", fields), float)
    except ValueError:
        raise SegError(f"{where}: cannot read '{line[:40]}'. A line is a class id and then coordinates.") from None
    if numbers[0] not in legend.ids:
        raise SegError(f"{where} has class {numbers[0]:g}, but the names end at {max(legend.ids)}. Add its name.")
    if len(numbers) < 5 or len(numbers) % 2 == 0:
        raise SegError(f"{where} has {len(numbers) - 1} coordinates. A polygon needs an x and a y for each corner.")
    class_id, points = legend.ids[int(numbers[0])], numbers[1:].reshape(-1, 2)
    if not (np.abs(points - 0.5) <= 0.5 + _MAX_OVERHANG).all():
        raise SegError(f"{where} has coordinates far outside 0 to 1. Divide pixels by the picture's width and height.")
    if len(points) == 2:
        return box(class_id, points[0] - points[1] / 2, points[0] + points[1] / 2)
    return Shape(class_id, points)


def _label_folder(images: Path) -> Path:
    """As Ultralytics finds it: the last `images` in the path becomes `labels`. Otherwise they share the folder."""
    for folder in (images, *images.parents):
        if folder.name.lower() == "images" and (labels := child(folder.parent, "labels")):
            return labels / images.relative_to(folder)
    return images


def _read_split(sources: Any, bases: Sequence[Path], origin: Path, legend: Legend) -> list[Sample]:
    folders: dict[Path, list[Path]] = {}
    for entry in sources if isinstance(sources, list) else [sources]:
        source = locate(str(entry), bases, origin)
        if source.is_dir():
            pictures = pictures_under((child(source, "labels") and child(source, "images")) or source)
        else:
            pictures = [locate(line, [source.parent, *bases], source) for _, line in read_lines(source)]
        for picture in pictures:
            folders.setdefault(picture.parent, []).append(picture)
    samples = []
    for folder, pictures in folders.items():
        labels = _label_folder(folder.absolute())
        texts = by_pairing_key((path for path in entries(labels) if path.suffix.lower() == ".txt"), labels)
        for key, picture in by_pairing_key(pictures, folder).items():
            label = texts.get(key, labels / f"{picture.stem}.txt")
            lines = read_lines(label) if key in texts else []
            shapes = [_parse_line(line, legend, f"{label}, line {number}") for number, line in lines]
            samples.append(Drawing(picture, label, shapes, RELATIVE, legend.empty).sample())
    if not any(sample.label.exists() for sample in samples):
        raise SegError(f"{origin}: no picture of '{sources}' has a label file. Put them in labels/, beside images/.")
    return samples


def _listed_names(config: dict[str, Any], origin: Path) -> ClassList:
    names = config.get("names")
    names = dict(enumerate(names)) if isinstance(names, list) else names
    if not isinstance(names, dict) or not all(
        str(file_id).isdecimal() and type(name) in (str, int) for file_id, name in names.items()
    ):
        raise SegError(f"{origin} needs its classes as text, such as names: ['floor', 'pallet'].")
    if str(config.get("nc", len(names))) != str(len(names)):
        raise SegError(f"{origin} has nc: {config['nc']} but {len(names)} names. Make them agree.")
    return ClassList(origin, {int(file_id): str(name) for file_id, name in names.items()})


def _find_config(root: Path) -> Path | None:
    if usual := child(root, *(stem + suffix for stem in ("data", "dataset") for suffix in YAML_SUFFIXES)):
        return usual
    for path in entries(root):
        with contextlib.suppress(SegError):
            if path.suffix.lower() in YAML_SUFFIXES and "names" in read_yaml(path):
                return path
    return None


def _find_sources(root: Path) -> dict[str, Path]:
    """Without a file that lists them."""
    images = child(root, "images")
    found = (split_folders(images) or {"all": images}) if images else split_folders(root)
    label_folders = (child(folder, "labels") for folder in (root, *found.values()))
    texts = [path for folder in label_folders if folder for path in files_under(folder, [".txt"])]
    return found if any(path.name.lower() not in CLASS_FILES for path in texts) else {}


def open_yolo(root: Path, unlabelled: Unlabelled, names: Sequence[str] | None) -> Dataset | None:
    if root.is_file() and root.suffix.lower() not in YAML_SUFFIXES:
        return None
    folder, config_path = (root.parent, root) if root.is_file() else (root, _find_config(root))
    origin = config_path or root
    config = {str(key).lower(): value for key, value in read_yaml(config_path).items()} if config_path else {}
    sources = {SPLIT_NAMES[key]: value for key, value in config.items() if key in SPLIT_NAMES and value}
    sources = sources or {name: path.relative_to(folder) for name, path in _find_sources(folder).items()}
    if not sources:
        return None
    if "kpt_shape" in config:
        raise SegError(f"{origin} describes key points, not outlines. Export the labels for segmentation.")
    if names:
        listed = ClassList(root, dict(enumerate(names)))
    elif "names" not in config and (path := find_class_file(folder, folder / "labels")):
        listed = read_class_file(path)
    else:
        listed = _listed_names(config, config_path or root / "data.yaml")
    legend = make_legend(listed.names, unlabelled, listed.origin)
    bases = [folder, folder / str(config.get("path") or "").replace("\\", "/")]
    splits = Splits({name: partial(_read_split, source, bases, origin, legend) for name, source in sources.items()})
    missing = [sample for samples in splits.sound.values() for sample in samples if not sample.label.exists()]
    notes = [f"{len(missing)} pictures, such as {s.image}, have no label file and count as empty." for s in missing[:1]]
    return drawn_dataset(folder, "YOLO", legend, splits, notes)
