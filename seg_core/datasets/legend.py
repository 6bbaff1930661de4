"""From the classes that a labelling tool lists to the classes of the open data set."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from seg_core.arrays import UNKNOWN
from seg_core.datasets.dataset import BACKGROUND, Unlabelled
from seg_core.datasets.taxonomy import Taxonomy, canonical
from seg_core.errors import SegError

_VOID_NAMES = ("void", "ignore", "ignored", "unlabeled", "unlabelled")


@dataclass(frozen=True)
class Legend:
    classes: Taxonomy
    ids: dict[int, int]
    """The class id, or UNKNOWN, for each id in the files."""
    empty: int
    """The same for a pixel that was left empty."""
    notes: tuple[str, ...]


def gather_names(names_in: Callable[[Path], Iterable[str]], paths: Iterable[Path]) -> list[str]:
    """The class names of all sound files. A faulty file is left for its split to report."""
    names: dict[str, None] = {}
    faults = []
    for path in paths:
        try:
            names.update(dict.fromkeys(names_in(path)))
        except SegError as error:
            faults.append(error)
    if faults and not names:
        raise faults[0]
    return list(names)


def make_legend(listed: Mapping[int, str], unlabelled: Unlabelled, origin: Path, has_gaps: bool = True) -> Legend:
    """Number the listed classes from 0, with the background last. Without gaps there is one only if it is listed."""
    keys = {file_id: canonical(name) for file_id, name in sorted(listed.items())}
    names: dict[str, str] = {}
    for file_id, key in keys.items():
        if not key.strip():
            raise SegError(f"{origin} gives class {file_id} no name. Name it.")
        if key not in (BACKGROUND, *_VOID_NAMES):
            names.setdefault(key, listed[file_id].strip())
    if not 0 < len(names) < UNKNOWN:
        raise SegError(f"{origin} has {len(names)} classes besides the background. Label 1 to {UNKNOWN - 1}.")
    if unlabelled == "background" and (has_gaps or BACKGROUND in keys.values()):
        names[BACKGROUND] = BACKGROUND
    class_ids = {key: class_id for class_id, key in enumerate(names)}
    ids = {file_id: class_ids.get(key, UNKNOWN) for file_id, key in keys.items()}
    notes = tuple(
        f"'{listed[file_id]}' and '{names[key]}' are read as one class."
        for file_id, key in keys.items()
        if key in names and key != BACKGROUND and names[key] != listed[file_id].strip()
    )
    return Legend(Taxonomy.from_names(names.values()), ids, class_ids.get(BACKGROUND, UNKNOWN), notes)
