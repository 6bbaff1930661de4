"""Labelled pictures in CamVid's 11-class layout: `<split>/<stem>.jpg` and `<split>annot/<stem>.png`."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from seg_core.arrays import UNKNOWN, Mask, Pixels, size_of
from seg_core.datasets.dataset import Dataset, Splits, split_name
from seg_core.datasets.folders import entries
from seg_core.datasets.masks import IdTable, pair_masks
from seg_core.datasets.taxonomy import CAMVID
from seg_core.errors import SegError
from seg_core.recordings.images import by_stem, list_images, read_ids, read_rgb

_VOID = len(CAMVID.names)


@dataclass(frozen=True)
class Sample:
    image: Path
    label: Path

    def read_unchanged(self) -> tuple[Pixels, Mask]:
        rgb, ids = read_rgb(self.image), read_ids(self.label)
        if size_of(rgb) != size_of(ids):
            raise SegError(f"{self.label} is {size_of(ids)} but its picture is {size_of(rgb)}. They must match.")
        return rgb, ids

    def read(self) -> tuple[Pixels, Mask]:
        """The picture and its class ids, with UNKNOWN where it is unlabelled."""
        rgb, ids = self.read_unchanged()
        ids[ids == _VOID] = UNKNOWN
        strays = np.unique(ids[(ids > _VOID) & (ids != UNKNOWN)])
        if strays.size:
            raise SegError(
                f"{self.label} holds the ids {strays[:5].tolist()}. "
                f"Labels must be 0 to {_VOID - 1}, with {_VOID} or {UNKNOWN} for unlabelled pixels."
            )
        return rgb, ids


def pair_folders(images: Path, labels: Path) -> list[Sample]:
    pictures, masks = by_stem(list_images(images)), by_stem(list_images(labels))
    for stem, path in pictures.items():
        if stem not in masks:
            raise SegError(f"{path} has no label. Add {labels / stem}.png, or remove the picture.")
    return [Sample(path, masks[stem]) for stem, path in pictures.items()]


def open_split(root: Path, split: str) -> list[Sample]:
    if not root.is_dir():
        raise SegError(f"{root} is not a folder. Give the folder that holds the data set's splits.")
    if not (root / f"{split}annot").is_dir():
        found = sorted(path.name.removesuffix("annot") for path in root.glob("*annot"))
        fix = f"Its splits are: {', '.join(found)}." if found else f"It needs {split}/ and {split}annot/ folders."
        raise SegError(f"{root} has no split '{split}'. {fix}")
    return pair_folders(root / split, root / f"{split}annot")


def open_segnet(root: Path) -> Dataset | None:
    folders = {path.name.removesuffix("annot"): path for path in entries(root) if path.name.endswith("annot")}
    rule = f"Labels must be 0 to {_VOID - 1}, with {_VOID} or {UNKNOWN} for unlabelled pixels."
    table = IdTable({**{class_id: class_id for class_id in range(_VOID)}, _VOID: UNKNOWN}, rule)
    readers = {split_name(name): partial(pair_masks, root / name, labels, table) for name, labels in folders.items()}
    return Dataset(root, "CamVid (SegNet)", CAMVID, Splits(readers)) if readers else None
