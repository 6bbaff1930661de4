"""Finding a data set's files, whatever the letter case and whatever else an archiver left there."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from seg_core.datasets.dataset import SPLIT_NAMES
from seg_core.errors import SegError
from seg_core.recordings.images import natural_order, pictures_among

IMAGE_FOLDERS = ("images", "image", "imgs", "img", "JPEGImages", "img_dir")


def entries(folder: Path) -> list[Path]:
    try:
        names = sorted(os.listdir(folder)) if folder.is_dir() else []
    except OSError as error:
        raise SegError(f"{folder}: {error.strerror}. Check its permissions.") from None
    return [folder / name for name in names if not name.startswith(".") and name != "__MACOSX"]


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


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    # A link may lead back up.
    if (real := folder.resolve()) not in above:
        for path in entries(folder):
            yield from _walk(path, (*above, real)) if path.is_dir() else [path]


def files_under(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """At any depth, in natural order."""
    return sorted((path for path in _walk(folder) if path.suffix.lower() in suffixes), key=natural_order)


def pictures_under(folder: Path) -> list[Path]:
    return pictures_among(list(_walk(folder)), folder)


def locate(entry: str, bases: Sequence[Path], origin: Path) -> Path:
    """Exports hold paths from another computer, or Roboflow's `../train`, so the longest end that exists counts."""
    parts = Path(entry.strip().replace("\\", "/")).parts
    inside = [part for part in parts if part != ".."]
    # Beside a Roboflow export there may well be another data set's train folder.
    for ending in (inside, parts, *(inside[start:] for start in range(1, len(inside)))):
        for base in bases:
            if os.path.exists(path := os.path.normpath(base.joinpath(*ending))):
                return Path(path)
    raise SegError(
        f"{origin} names '{entry}', which is not in {bases[0]}. Put it there, or correct or remove that line."
    )


def pairing_key(path: Path, folder: Path) -> str:
    """What a picture and its label have in common."""
    return path.relative_to(folder).with_suffix("").as_posix().lower()


def by_pairing_key(paths: Iterable[Path], folder: Path) -> dict[str, Path]:
    keyed: dict[str, Path] = {}
    for path in paths:
        if (other := keyed.setdefault(pairing_key(path, folder), path)) != path:
            raise SegError(f"{other} and {path.name} share one name, so their labels cannot be told apart. Rename one.")
    return keyed
