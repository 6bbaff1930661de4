"""CamVid's 11 classes, from its original colour labels or from the id masks of the SegNet tutorial."""

import re
from functools import partial
from pathlib import Path

from seg_core.datasets.dataset import Dataset, Splits, split_name
from seg_core.datasets.folders import child, entries
from seg_core.datasets.masks import ColourTable, IdTable, pair_masks
from seg_core.datasets.taxonomy import CAMVID, Colour
from seg_core.errors import SegError

# The 31 original classes, grouped as in the literature.
_COLOURS: dict[str, list[Colour]] = {
    "sky": [(128, 128, 128)],
    "building": [(128, 0, 0), (64, 192, 0), (0, 128, 64), (64, 0, 64), (192, 0, 128)],
    "pole": [(192, 192, 128), (0, 0, 64)],
    "road": [(128, 64, 128), (128, 0, 192), (192, 0, 64)],
    "sidewalk": [(0, 0, 192), (64, 192, 128), (128, 128, 192)],
    "tree": [(128, 128, 0), (192, 192, 0)],
    "sign": [(192, 128, 128), (128, 128, 64), (0, 64, 64)],
    "fence": [(64, 64, 128)],
    "car": [(64, 0, 128), (64, 128, 192), (192, 128, 192), (192, 64, 128), (128, 64, 64)],
    "pedestrian": [(64, 64, 0), (192, 128, 64), (64, 0, 192), (64, 128, 64)],
    "bicyclist": [(0, 128, 192), (192, 0, 192)],
}


def open_segnet(root: Path) -> Dataset | None:
    folders = {path.name.removesuffix("annot"): path for path in entries(root) if path.name.endswith("annot")}
    table = IdTable.plain(len(CAMVID.names), void=len(CAMVID.names))
    readers = {split_name(name): partial(pair_masks, root / name, labels, table) for name, labels in folders.items()}
    return Dataset(root, "CamVid (SegNet)", CAMVID, Splits(readers)) if readers else None


def _split_of(picture: Path) -> str:
    if not (match := re.fullmatch(r"(0001TP|0006R0|0016E5|Seq05VD)_f?(\d+)", picture.stem)):
        raise SegError(f"{picture} is not named as a frame of CamVid, so it belongs to no split. Move it away.")
    drive, frame = match[1], int(match[2])
    if drive == "Seq05VD" or (drive == "0001TP" and frame >= 8550):
        return "test"
    return "val" if drive == "0016E5" and 7959 <= frame <= 8159 else "train"


def open_original_camvid(root: Path) -> Dataset | None:
    if not (images := child(root, "701_StillsRaw_full")):
        return None
    table = ColourTable({colour: CAMVID.id_of(name) for name, group in _COLOURS.items() for colour in group}, None)
    labels = child(root, "LabeledApproved_full") or root / "LabeledApproved_full"
    samples = pair_masks(images, labels, table, endings=["_L"])
    names = sorted({_split_of(sample.image) for sample in samples})
    return Dataset(root, "CamVid", CAMVID, {name: [s for s in samples if _split_of(s.image) == name] for name in names})
