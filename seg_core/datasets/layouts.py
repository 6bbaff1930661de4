"""Opens a data set, recognising its layout."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from seg_core.datasets.archives import unpack
from seg_core.datasets.benchmarks import open_ade20k, open_cityscapes, open_railsem19, open_vistas
from seg_core.datasets.camvid import open_original_camvid, open_segnet
from seg_core.datasets.coco import open_coco
from seg_core.datasets.dataset import SPLIT_NAMES, Dataset, Splits, Unlabelled
from seg_core.datasets.folders import entries
from seg_core.datasets.labelme import open_labelme
from seg_core.datasets.mask_folders import open_mask_folders
from seg_core.datasets.yolo import open_yolo
from seg_core.errors import SegError

_BENCHMARKS = (open_segnet, open_original_camvid, open_cityscapes, open_vistas, open_ade20k, open_railsem19)


def _unwrap(folder: Path) -> Path:
    """Archives often hold one folder, which holds everything."""
    held = [path for path in entries(folder) if path.name != "runs"]  # Where `seg train` writes.
    wrapped = len(held) == 1 and held[0].is_dir() and not held[0].is_symlink()
    return _unwrap(held[0]) if wrapped and held[0].name.lower() not in SPLIT_NAMES else folder


def _recognise(root: Path, unlabelled: Unlabelled, names: Sequence[str] | None) -> Dataset | None:
    dataset = next(filter(None, (open_benchmark(root) for open_benchmark in _BENCHMARKS)), None)
    if not dataset and (numbered := open_mask_folders(root, unlabelled, names) or open_yolo(root, unlabelled, names)):
        return numbered
    dataset = dataset or open_labelme(root, unlabelled) or open_coco(root, unlabelled)
    if dataset and names and tuple(names) != dataset.classes.names:
        return replace(dataset, notes=(*dataset.notes, f"{dataset.layout} names its own classes, so those are used."))
    return dataset


def open_dataset(root: Path, unlabelled: Unlabelled = "background", names: Sequence[str] | None = None) -> Dataset:
    """`root` is a folder, a zip file, a YOLO data.yaml or a COCO file.

    `names` gives the classes of mask folders or YOLO files, by id, in place of the data set's own list.
    """
    if not root.exists():
        raise SegError(f"{root} is not a folder or a file. Give the folder that holds the data set's splits.")
    unpacked = unpack(root) if root.is_file() and root.suffix.lower() == ".zip" else root
    if not (dataset := _recognise(_unwrap(unpacked), unlabelled, names)):
        raise SegError(
            f"{root} is not a labelled data set in a known layout. It needs images/ and masks/ folders; an export as "
            "YOLO, COCO, LabelMe or CVAT masks; <split>/ and <split>annot/ folders; or CamVid, Cityscapes, Vistas, "
            "ADE20k or RailSem19 as unpacked."
        )
    if isinstance(dataset.splits, Splits) and dataset.splits.faults and not dataset.splits.sound:
        raise SegError(next(iter(dataset.splits.faults.values())))
    return dataset if unpacked == root else replace(dataset, root=root)
