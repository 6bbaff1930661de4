"""A folder of pictures and a folder of masks, as people arrange them and as CVAT and Roboflow export them."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from seg_core.arrays import UNKNOWN, Mask
from seg_core.datasets.class_files import ClassList, find_class_file, read_class_file
from seg_core.datasets.dataset import Dataset, Sample, Splits, Unlabelled, split_name
from seg_core.datasets.folders import IMAGE_FOLDERS, child, entries, files_under, pairing_key, split_folders
from seg_core.datasets.legend import Legend, make_legend
from seg_core.datasets.masks import MASK_ENDING, ColourTable, IdTable, pair_masks, sample_read_by
from seg_core.datasets.texts import read_lines
from seg_core.errors import SegError
from seg_core.recordings.images import IMAGE_SUFFIXES, read_label

_MASK_FOLDERS = ("SegmentationClass", "masks", "mask", "labels", "label", "annotations", "ann_dir", "gt")


class _AnyMask:
    """Reads a mask by its colours where the class list gives them, and otherwise by its ids."""

    def __init__(self, listed: ClassList, legend: Legend) -> None:
        classes = ", ".join(f"{file_id} {name}" for file_id, name in list(listed.names.items())[:12])
        rule = f"The classes are {classes}{', ...' * (len(listed.names) > 12)}, with {UNKNOWN} for unlabelled pixels."
        self._ids = IdTable(legend.ids, f"{rule} Correct the mask or the class list.")
        colours = {colour: legend.ids[file_id] for colour, file_id in listed.colours.items()}
        self._colours = ColourTable(colours, f"Add them to {listed.origin}, or export the masks without smoothing.")
        self._all_grey = bool(colours) and all(len(set(colour)) == 1 for colour in colours)
        self._may_be_black_and_white = set(listed.names) == {0, 1}

    def __call__(self, label: Path) -> Mask:
        picture = read_label(label)
        if self._is_coloured(picture):
            return self._colours.translate(picture, label)
        ids = _stored_ids(picture, label)
        if self._may_be_black_and_white and ids.max() == UNKNOWN and not (ids == 1).any():
            raise SegError(
                f"{label} holds {UNKNOWN} but no 1, so {UNKNOWN} may be a class or unlabelled. Say which in "
                f"classes.txt, with a line for each id: '0 background', then '{UNKNOWN} floor' or '{UNKNOWN} void'."
            )
        return self._ids.translate(ids, label)

    def _is_coloured(self, picture: Image.Image) -> bool:
        if not self._colours.ids:
            return False
        if picture.mode == "P":
            # A PNG optimiser renumbers the palette, so listed colours are better evidence than indices.
            palette = np.reshape(picture.getpalette() or [], (-1, 3)).tolist()
            used = np.flatnonzero(picture.histogram())
            return all(index < len(palette) and tuple(palette[index]) in self._colours.ids for index in used)
        if picture.mode in ("L", "1") and self._all_grey:
            greys = np.flatnonzero(picture.convert("L").histogram()).tolist()
            return all((grey, grey, grey) in self._colours.ids for grey in greys)
        return picture.mode in ("RGB", "RGBA")


def _stored_ids(picture: Image.Image, label: Path) -> Mask:
    ids = np.asarray(picture)
    if picture.mode in ("RGB", "RGBA") and (ids[..., :3] != ids[..., :1]).any():
        raise SegError(f"{label} holds colours, not ids. List them in label_colors.txt, as 'R G B name' lines.")
    if ids.max() > UNKNOWN:
        raise SegError(f"{label} holds the id {ids.max()}. Class ids must be below {UNKNOWN}.")
    return np.ascontiguousarray(ids[..., 0] if ids.ndim == 3 else ids, np.uint8)


def _folder_pair(folder: Path) -> tuple[Path, Path] | None:
    if images := child(folder, *IMAGE_FOLDERS):
        for labels in filter(None, (child(folder, name) for name in _MASK_FOLDERS)):
            if files_under(labels, IMAGE_SUFFIXES):
                return images, labels
    has_masks = any(path.name.lower().endswith(f"{MASK_ENDING}.png") for path in entries(folder))
    return (folder, folder) if has_masks else None


def _find_folders(root: Path) -> dict[str, tuple[Path, Path]]:
    """The folder of pictures and the folder of masks, for each split."""
    if pair := _folder_pair(root):
        images, labels = map(split_folders, pair)
        return {name: (path, labels.get(name, pair[1] / path.name)) for name, path in images.items()} or {"all": pair}
    folders, pairs = split_folders(root), {}
    for name, path in folders.items():
        beside = child(root, *(f"{path.name}_{kind}" for kind in _MASK_FOLDERS))
        if pair := (path, beside) if beside and files_under(beside, IMAGE_SUFFIXES) else _folder_pair(path):
            pairs[name] = pair
    # A split without masks stays, to report that when it is asked for.
    return pairs and {name: (child(p, *IMAGE_FOLDERS) or p, p / "masks") for name, p in folders.items()} | pairs


def _listed_samples(listing: Path, images: Path, labels: Path, read: _AnyMask) -> list[Sample]:
    """A split of Pascal VOC's layout, which CVAT follows: a file of names."""
    pictures, masks = (
        {pairing_key(path, folder): path for path in files_under(folder, IMAGE_SUFFIXES)} for folder in (images, labels)
    )
    samples = []
    for number, line in read_lines(listing):
        key = line.replace("\\", "/").lower()
        if key not in pictures or key not in masks:
            folder = labels if key in pictures else images
            raise SegError(f"{listing}, line {number}: '{line}' is not in {folder}. Add it, or remove the line.")
        samples.append(sample_read_by(read, pictures[key], masks[key]))
    if not samples:
        raise SegError(f"{listing} names no pictures. List them, or remove the file.")
    return samples


def open_mask_folders(root: Path, unlabelled: Unlabelled, names: Sequence[str] | None) -> Dataset | None:
    if not (folders := _find_folders(root)):
        if child(root, "SegmentationClass"):
            raise SegError(f"{root} has masks but no pictures. Export with 'Save images', or add JPEGImages/.")
        return None
    if names:
        listed = ClassList(root, dict(enumerate(names)))
    elif path := find_class_file(root, *(place for _, labels in folders.values() for place in (labels, labels.parent))):
        listed = read_class_file(path)
    else:
        raise SegError(f"{root} does not name its classes. Add {root / 'classes.txt'}: a name a line, from id 0 on.")
    legend = make_legend(listed.names, unlabelled, listed.origin, has_gaps=False)
    read = _AnyMask(listed, legend)
    readers = {name: partial(pair_masks, *pair, read) for name, pair in folders.items()}
    listings = {split_name(path.stem): path for path in files_under(root / "ImageSets/Segmentation", [".txt"])}
    if listings and "all" in folders:
        listings = listings if len(listings) > 1 or "default" not in listings else {"all": listings["default"]}
        readers = {name: partial(_listed_samples, path, *folders["all"], read) for name, path in listings.items()}
    return Dataset(root, "mask folders", legend.classes, Splits(readers), legend.notes)
