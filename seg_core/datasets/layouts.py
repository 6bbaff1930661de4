"""Opens a data set, recognising its layout."""

from collections.abc import Sequence
from pathlib import Path

from seg_core.datasets.camvid import open_segnet
from seg_core.datasets.dataset import Dataset, Unlabelled
from seg_core.datasets.mask_folders import open_mask_folders
from seg_core.datasets.yolo import open_yolo
from seg_core.errors import SegError


def open_dataset(root: Path, unlabelled: Unlabelled = "background", names: Sequence[str] | None = None) -> Dataset:
    if not root.exists():
        raise SegError(f"{root} is not a folder. Give the folder that holds the data set's splits.")
    dataset = open_segnet(root) or open_mask_folders(root, unlabelled, names) or open_yolo(root, unlabelled, names)
    if dataset is None:
        raise SegError(f"{root} is no data set in a known layout.")
    return dataset
