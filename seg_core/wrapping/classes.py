"""The names and colours of a foreign model's classes."""

from dataclasses import dataclass, field
from pathlib import Path

from seg_core.datasets.class_files import read_class_file
from seg_core.datasets.taxonomy import Colour, Taxonomy
from seg_core.errors import SegError
from seg_core.graphs.model_file import ClassInfo


@dataclass(frozen=True)
class GivenClasses:
    names: list[str] = field(default_factory=list)
    """By id. Empty if none are given."""
    colours: dict[int, Colour] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "GivenClasses":
        listed = read_class_file(path)
        if not listed.names or sorted(listed.names) != list(range(len(listed.names))):
            raise SegError(f"{path} must list one class for each output channel, with ids that count up from 0.")
        names = [name for _, name in sorted(listed.names.items())]
        return cls(names, {class_id: colour for colour, class_id in listed.colours.items()})

    def described(self, channels: int | None) -> list[ClassInfo]:
        """`channels` is None for a model that gives only ids."""
        names = self.names
        if channels == 1 and len(names) < 2:
            names = ["background", *(names or ["foreground"])]
        if not names and channels is None:
            raise SegError("The model gives ids, so its classes cannot be counted. Pass --classes or --class-file.")
        count = len(names) if channels is None else max(2, channels)
        names = names or [f"class_{class_id}" for class_id in range(count)]
        if len(names) != count:
            raise SegError(
                f"The model has {count} classes, but {len(names)} are named. "
                "Name every output channel in order, any background or void among them."
            )
        if not all(names):
            raise SegError(f"Class {names.index('')} has no name. Give every class one.")
        usual = Taxonomy.from_names(names).colours
        return [
            ClassInfo(id=class_id, name=name, colour=self.colours.get(class_id, usual[class_id]))
            for class_id, name in enumerate(names)
        ]
