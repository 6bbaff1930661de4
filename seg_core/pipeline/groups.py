"""Masks of class groups, such as everything drivable."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from seg_core.arrays import Mask
from seg_core.errors import SegError


class ClassGroups:
    def __init__(self, groups: Mapping[str, Sequence[str]], class_names: Sequence[str]) -> None:
        self._tables = {}
        for group, members in groups.items():
            # "rail?" lets one parameter file serve models with and without that class.
            known = [name for name in class_names if name in members or f"{name}?" in members]
            strangers = [name for name in members if name not in class_names and not (known and name.endswith("?"))]
            if strangers:
                raise SegError(
                    f"groups.{group} names '{strangers[0]}', which the model does not know. "
                    f"Its classes are: {', '.join(class_names)}."
                )
            self._tables[group] = np.zeros(256, np.uint8)
            self._tables[group][[class_names.index(name) for name in known]] = 255

    def mask(self, group: str, ids: Mask) -> Mask:
        """255 where the class is in the group, else 0."""
        return cv2.LUT(ids, self._tables[group])
