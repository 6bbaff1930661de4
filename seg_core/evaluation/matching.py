"""Which of a model's classes count as which of a data set's."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from seg_core.datasets.dataset import BACKGROUND
from seg_core.datasets.taxonomy import same_name
from seg_core.errors import SegError
from seg_core.settings import read_yaml

MAP_FORMAT = "Each line of a map is '<data class>: <model class>' or '<data class>: [<model class>, ...]'."


def match_classes(
    model_names: Sequence[str], data_names: Sequence[str], mapped: Mapping[str, list[str]] | None = None
) -> dict[str, list[str]]:
    """For each data class, the model's classes that count as it: those `mapped` to it, or else those of its name.

    A background that neither gives a class takes every model class that is left.
    """
    mapped = mapped or {}
    matches = {name: mapped.get(name, _namesakes(name, model_names)) for name in data_names}
    if matches.get(BACKGROUND) == [] and BACKGROUND not in mapped:
        taken = {name for names in matches.values() for name in names}
        matches[BACKGROUND] = [name for name in model_names if name not in taken]
    return matches


def _namesakes(name: str, names: Sequence[str]) -> list[str]:
    # Two lists that both tell floor from ground must go on doing so.
    return [name] if name in names else [other for other in names if same_name(other, name)]


def read_class_map(path: Path, model_names: Sequence[str], data_names: Sequence[str]) -> dict[str, list[str]]:
    """Names come back spelt as the model and the data spell them."""

    def find(name: object, names: Sequence[str], owner: str) -> list[str]:
        # YAML reads a class called 3 as a number.
        found = _namesakes(str(name), names)
        if not found:
            raise SegError(f"{path}: the {owner} has no class '{name}'. It has: {', '.join(names)}. {MAP_FORMAT}")
        return found

    mapped: dict[str, list[str]] = {}
    for key, value in read_yaml(path).items():
        for data_name in find(key, data_names, "data"):
            if data_name in mapped:
                raise SegError(f"{path} maps '{data_name}' twice. {MAP_FORMAT}")
            entries = value if isinstance(value, list) else [value]
            if not all(isinstance(entry, str | int) for entry in entries):
                raise SegError(f"{path}: the entry '{key}' is empty or nested. {MAP_FORMAT}")
            chosen = {name for entry in entries for name in find(entry, model_names, "model")}
            mapped[data_name] = [name for name in model_names if name in chosen]
    return mapped
