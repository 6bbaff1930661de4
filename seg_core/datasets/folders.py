"""Finding a data set's files, whatever the letter case and whatever else an archiver left there."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from seg_core.datasets.dataset import SPLIT_NAMES
from seg_core.errors import SegError
from seg_core.recordings.images import IMAGE_SUFFIXES, natural_order

IMAGE_FOLDERS = ("images", "image", "imgs", "img", "JPEGImages", "img_dir")


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def entries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not _is_clutter(path.name)) if folder.is_dir() else []


def child(folder: Path, *names: str) -> Path | None:
    """The first of `names` that the folder holds."""
    held = {path.name.lower(): path for path in entries(folder)}
    return next((held[name.lower()] for name in names if name.lower() in held), None)


def split_folders(folder: Path) -> dict[str, Path]:
    """The sub-folders that are named as splits. A year may follow, as in train2017."""
    found: dict[str, Path] = {}
    for path in entries(folder):
        name = SPLIT_NAMES.get(path.name.lower().rstrip("0123456789"))
        if name and path.is_dir() and found.setdefault(name, path) != path:
            raise SegError(f"{found[name]} and {path.name} are both the {name} split. Merge them, or move one away.")
    return found


def files_under(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """At any depth, in natural order."""
    paths: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        # A link may lead back up.
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not _is_clutter(name))
        paths += [Path(parent, name) for name in names if not _is_clutter(name)]
    return sorted((path for path in paths if path.suffix.lower() in suffixes), key=natural_order)


def pictures_under(folder: Path) -> list[Path]:
    if not (pictures := files_under(folder, IMAGE_SUFFIXES)):
        raise SegError(f"{folder} holds no pictures ({', '.join(IMAGE_SUFFIXES)}). Put the labelled pictures there.")
    return pictures


def pairing_key(path: Path, folder: Path) -> str:
    """What a picture and its label have in common."""
    return path.relative_to(folder).with_suffix("").as_posix().lower()


def by_pairing_key(paths: Iterable[Path], folder: Path) -> dict[str, Path]:
    keyed: dict[str, Path] = {}
    for path in paths:
        if (other := keyed.setdefault(pairing_key(path, folder), path)) != path:
            raise SegError(f"{other} and {path.name} share one name, so their labels cannot be told apart. Rename one.")
    return keyed
