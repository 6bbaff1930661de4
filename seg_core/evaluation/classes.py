"""The one class list into which both the labels and the predictions are translated for scoring."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from seg_core.arrays import UNKNOWN, Mask
from seg_core.datasets.dataset import BACKGROUND
from seg_core.datasets.taxonomy import Colour, Taxonomy, same_name
from seg_core.errors import SegError
from seg_core.evaluation.matching import MAP_FORMAT, match_classes


@dataclass(frozen=True)
class SharedClass:
    data_classes: list[str]
    model_classes: list[str]
    colour: Colour
    mapped: bool
    """Whether the user's map made the match."""

    @property
    def name(self) -> str:
        return "+".join(self.data_classes)

    @property
    def in_mean(self) -> bool:
        # A background is large and easy, and would flatter a model that is scored on few other classes.
        return bool(self.model_classes) and BACKGROUND not in self.data_classes

    @property
    def matched_by(self) -> str | None:
        if not self.model_classes:
            return None
        if self.mapped:
            return "map"
        return "name" if self.in_mean or same_name(self.model_classes[0], BACKGROUND) else "the rest"


class SharedClasses:
    def __init__(self, model_names: Sequence[str], data: Taxonomy, mapped: Mapping[str, list[str]]) -> None:
        matches = match_classes(model_names, data.names, mapped)
        self.entries = [
            SharedClass(
                data_classes=group,
                model_classes=[name for name in model_names if any(name in matches[member] for member in group)],
                colour=data.colours[data.id_of(group[0])],
                mapped=any(member in mapped for member in group),
            )
            for group in _merge_inseparable(matches)
        ]
        self.names = [entry.name for entry in self.entries]
        self.mean_names = [entry.name for entry in self.entries if entry.in_mean]
        if not self.mean_names:
            raise SegError(
                f"The model ({', '.join(model_names)}) has none of the data's classes ({', '.join(data.names)}). "
                f"Match them with --map FILE. {MAP_FORMAT}"
            )
        self._from_data = _id_table(data.names, [entry.data_classes for entry in self.entries])
        self._from_model = _id_table(model_names, [entry.model_classes for entry in self.entries])
        self._in_mean = np.zeros(256, np.uint8)
        self._in_mean[: len(self.entries)] = [entry.in_mean for entry in self.entries]
        self.unmatched_model_classes = [name for i, name in enumerate(model_names) if self._from_model[i] == UNKNOWN]

    def translate(self, truth: Mask, predicted: Mask) -> tuple[Mask, Mask]:
        return cv2.LUT(truth, self._from_data), cv2.LUT(predicted, self._from_model)

    def errors(self, truth: Mask, predicted: Mask) -> Mask:
        """Of two translated masks: nonzero at the pixels that lower the mIoU."""
        counted: Mask = cv2.bitwise_or(cv2.LUT(truth, self._in_mean), cv2.LUT(predicted, self._in_mean))
        errors: Mask = counted & (truth != predicted) & (truth != UNKNOWN)
        return errors


def _merge_inseparable(matches: Mapping[str, list[str]]) -> list[list[str]]:
    """The data's classes in order, with those that share a model class in one group."""
    group_of = dict(zip(matches, matches, strict=True))
    first_taker: dict[str, str] = {}
    for name, model_classes in matches.items():
        for model_class in model_classes:
            kept, joined = group_of[first_taker.setdefault(model_class, name)], group_of[name]
            group_of = {member: kept if group == joined else group for member, group in group_of.items()}
    return [[name for name in matches if group_of[name] == group] for group in dict.fromkeys(group_of.values())]


def _id_table(names: Sequence[str], groups: list[list[str]]) -> Mask:
    group_ids = {name: index for index, group in enumerate(groups) for name in group}
    table = np.full(256, UNKNOWN, np.uint8)
    table[: len(names)] = [group_ids.get(name, UNKNOWN) for name in names]
    return table
