"""Cityscapes, Vistas, ADE20k and RailSem19, as their archives unpack."""

import math
from functools import partial
from pathlib import Path

from seg_core.arrays import UNKNOWN
from seg_core.datasets.dataset import Dataset, Splits
from seg_core.datasets.folders import child, split_folders
from seg_core.datasets.masks import IdTable, pair_masks
from seg_core.datasets.taxonomy import CITYSCAPES, Taxonomy
from seg_core.datasets.texts import read_json, read_lines
from seg_core.errors import SegError

CITYSCAPES_RAW_IDS = (7, 8, 11, 12, 13, 17, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 31, 32, 33)
"""The id in the files, for each class."""
VISTAS_NAMES = (
    "bird", "ground-animal", "curb", "fence", "guard-rail", "other-barrier", "wall", "bike-lane", "crosswalk-plain",
    "curb-cut", "parking", "pedestrian-area", "rail-track", "road", "service-lane", "sidewalk", "bridge", "building",
    "tunnel", "person", "bicyclist", "motorcyclist", "other-rider", "crosswalk-zebra", "marking-general", "mountain",
    "sand", "sky", "snow", "terrain", "vegetation", "water", "banner", "bench", "bike-rack", "billboard", "catch-basin",
    "cctv-camera", "fire-hydrant", "junction-box", "mailbox", "manhole", "phone-booth", "pothole", "street-light",
    "pole", "traffic-sign-frame", "utility-pole", "traffic-light", "traffic-sign-back", "traffic-sign-front",
    "trash-can", "bicycle", "boat", "bus", "car", "caravan", "motorcycle", "on-rails", "other-vehicle", "trailer",
    "truck", "wheeled-slow", "car-mount", "ego-vehicle",
)  # fmt: skip
RAILSEM19_NAMES = (
    "road", "sidewalk", "construction", "tram-track", "fence", "pole", "traffic-light", "traffic-sign", "vegetation",
    "terrain", "sky", "human", "rail-track", "car", "truck", "trackbed", "on-rails", "rail-raised", "rail-embedded",
)  # fmt: skip
_ADE20K_CLASSES = 150


def _splits_of(images: Path) -> dict[str, Path]:
    if not (folders := split_folders(images)):
        raise SegError(f"{images} has no folder for a split. Unpack the data set's pictures there.")
    return folders


def open_cityscapes(root: Path) -> Dataset | None:
    # Each of its two archives may have been unpacked into a folder of its own.
    images, labels = ((child(root, f"{name}_trainvaltest") or root) / name for name in ("leftImg8bit", "gtFine"))
    if not images.is_dir() and not labels.is_dir():
        return None
    ids = dict.fromkeys(range(34), UNKNOWN) | {raw: class_id for class_id, raw in enumerate(CITYSCAPES_RAW_IDS)}
    table = IdTable(ids, "Cityscapes' labelIds files hold 0 to 33.")
    pair = partial(pair_masks, read=table, picture_ending="_leftImg8bit", endings=["_gtFine_labelIds"])
    # The test split's label files are blank: only the benchmark's server can score it.
    folders = {name: path for name, path in _splits_of(images).items() if name != "test"}
    splits = Splits({name: partial(pair, path, labels / path.name) for name, path in folders.items()})
    return Dataset(root, "Cityscapes", CITYSCAPES, splits)


def open_vistas(root: Path) -> Dataset | None:
    folders = {name: path for name, path in split_folders(root).items() if name != "test"}
    release = "v1.2" if any((path / "v1.2").is_dir() for path in folders.values()) else ""
    if not release:
        config = read_json(path) if folders and (path := child(root, "config.json")) else None
        labels = config.get("labels") if isinstance(config, dict) else None
        if not isinstance(labels, list) or len(labels) != len(VISTAS_NAMES) + 1:
            return None
    table = IdTable.plain(len(VISTAS_NAMES), void=len(VISTAS_NAMES))
    readers = {
        name: partial(pair_masks, path / "images", path / release / "labels", table) for name, path in folders.items()
    }
    return Dataset(root, "Vistas", Taxonomy.from_names(VISTAS_NAMES), Splits(readers))


def open_ade20k(root: Path) -> Dataset | None:
    if not (listing := child(root, "objectInfo150.txt")):
        return None
    # Index, ratio, two counts, then the class's names.
    rows = [line.split(maxsplit=4) for _, line in read_lines(listing) if line[0].isdigit()]
    if [row[0] for row in rows if len(row) == 5] != [str(index + 1) for index in range(_ADE20K_CLASSES)]:
        raise SegError(f"{listing} does not list the classes 1 to {_ADE20K_CLASSES}. Unpack it again.")
    classes = Taxonomy.from_names(row[4].split(",")[0].strip().replace(" ", "_") for row in rows)
    ids = {0: UNKNOWN} | {class_id + 1: class_id for class_id in range(_ADE20K_CLASSES)}
    table = IdTable(ids, f"Labels must be 1 to {_ADE20K_CLASSES}, with 0 for unlabelled pixels.")
    readers = {
        name: partial(pair_masks, path, root / "annotations" / path.name, table)
        for name, path in _splits_of(root / "images").items()
    }
    return Dataset(root, "ADE20k", classes, Splits(readers))


def open_railsem19(root: Path) -> Dataset | None:
    images, labels = root / "jpgs/rs19_val", root / "uint8/rs19_val"
    if not images.is_dir():
        return None
    samples = pair_masks(images, labels, IdTable.plain(len(RAILSEM19_NAMES)))
    cut = len(samples) - math.ceil(len(samples) / 10)
    splits = {name: part for name, part in (("train", samples[:cut]), ("val", samples[cut:])) if part}
    note = "RailSem19 has no official split. The last tenth of its pictures, by number, is the validation split."
    return Dataset(root, "RailSem19", Taxonomy.from_names(RAILSEM19_NAMES), splits, (note,))
