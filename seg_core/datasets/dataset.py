"""What every data set looks like once it is open, whatever its layout on disk."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from seg_core.arrays import Floats, Mask, Pixels, Size, size_of
from seg_core.datasets.taxonomy import Taxonomy
from seg_core.errors import SegError
from seg_core.recordings.images import read_rgb

Unlabelled = Literal["background", "unknown"]
"""What a pixel is that the labelling tool left empty: none of the labelled classes, or not looked at."""
BACKGROUND = "background"
"""The class of such pixels, in the first case."""

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def split_name(name: str) -> str:
    return SPLIT_NAMES.get(name.lower(), name)


def size_mismatch(label: Path, labelled: Size, image: Path, size: Size) -> SegError:
    hint = " If the labelling tool ignored the picture's EXIF rotation, remove that tag." * (labelled == size[::-1])
    return SegError(f"{label} is {labelled} but its picture is {size}. They must match: check {image}.{hint}")


@dataclass(frozen=True, eq=False)
class Shape:
    class_id: int
    points: Floats
    """N x 2 corners as x, y in pixels. The first pixel spans 0 to 1. A box has its four corners."""
    is_box: bool = False
    """It only bounds its object, so it does not say which pixels belong to it."""


@dataclass(frozen=True)
class Sample:
    image: Path
    label: Path
    """The file that holds the labels."""
    draw: Callable[[Size], Mask]
    """Given the picture's size, a new array of the data set's class ids, with UNKNOWN where nothing is known."""
    shapes: Callable[[Size], list[Shape]] | None = None
    """Given the picture's size, its polygons and boxes, in the formats that have them."""

    def read(self) -> tuple[Pixels, Mask]:
        rgb = read_rgb(self.image)
        ids = self.draw(size_of(rgb))
        if size_of(rgb) != size_of(ids):
            raise size_mismatch(self.label, size_of(ids), self.image, size_of(rgb))
        return rgb, ids


class Splits(Mapping[str, list[Sample]]):
    """A faulty split raises its error when it is asked for, so that it does not block the others."""

    def __init__(self, readers: Mapping[str, Callable[[], list[Sample]]]) -> None:
        self.sound: dict[str, list[Sample]] = {}
        self.faults: dict[str, str] = {}
        self._names = tuple(readers)
        for name, read in readers.items():
            try:
                self.sound[name] = read()
            except SegError as error:
                self.faults[name] = str(error)

    def __getitem__(self, name: str) -> list[Sample]:
        if name in self.faults:
            raise SegError(self.faults[name])
        return self.sound[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@dataclass(frozen=True)
class Dataset:
    root: Path
    layout: str
    classes: Taxonomy
    splits: Mapping[str, list[Sample]]
    """Named train, val and test, whatever their folders are called. Data without splits has one, named all."""
    notes: tuple[str, ...] = ()
    """What the user should know about how the labels were read."""

    def split(self, name: str) -> list[Sample]:
        if split_name(name) not in self.splits:
            raise SegError(f"{self.root} has no split '{name}'. Its splits are: {', '.join(self.splits)}.")
        return self.splits[split_name(name)]
