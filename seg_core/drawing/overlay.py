"""A frame tinted with its mask, above a legend."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from seg_core.arrays import Mask, Pixels
from seg_core.graphs.model_file import ClassInfo

_TINT = 0.45
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_INK, _PAPER = (240, 240, 240), 24


class Overlay:
    def __init__(self, classes: Sequence[ClassInfo]) -> None:
        self._classes = tuple(classes)
        self._palette = np.zeros((256, 1, 3), np.uint8)
        self._palette[: len(classes), 0] = [entry.colour for entry in classes]

    def __call__(self, rgb: Pixels, mask: Mask) -> Pixels:
        """The picture keeps the frame's size: the legend covers its top rows, where there is room for it."""
        picture = cv2.applyColorMap(mask, self._palette)
        cv2.addWeighted(rgb, 1 - _TINT, picture, _TINT, 0, dst=picture)
        legend = _legend(self._classes, picture.shape[1])
        if 3 * len(legend) <= len(picture):
            picture[: len(legend)] = legend
        return picture


def _line_height(width: int) -> int:
    return max(16, width // 40)


def _text_style(line_height: int) -> tuple[float, int]:
    return line_height / 52, max(1, line_height // 30)


@lru_cache(maxsize=8)
def _legend(classes: tuple[ClassInfo, ...], width: int) -> Pixels:
    line = _line_height(width)
    scale, thickness = _text_style(line)
    gap = line // 4
    places, x, y = [], gap, 0
    for entry in classes:
        span = line + gap + cv2.getTextSize(entry.name, _FONT, scale, thickness)[0][0]
        if x + span > width + gap and x > gap:
            x, y = gap, y + line
        places.append((x, y))
        x += span
    strip = np.full((y + line, width, 3), _PAPER, np.uint8)
    for entry, (x, y) in zip(classes, places, strict=True):
        cv2.rectangle(strip, (x, y + gap), (x + 2 * gap, y + 3 * gap), entry.colour, cv2.FILLED)
        cv2.putText(strip, entry.name, (x + 3 * gap, y + line * 7 // 10), _FONT, scale, _INK, thickness, cv2.LINE_AA)
    return strip


def add_caption(picture: Pixels, text: str) -> None:
    """Write in the lower left corner."""
    line, bottom = _line_height(picture.shape[1]), len(picture)
    scale, thickness = _text_style(line)
    picture[-line:, : cv2.getTextSize(text, _FONT, scale, thickness)[0][0] + line] = _PAPER
    cv2.putText(picture, text, (line // 2, bottom - line * 3 // 10), _FONT, scale, _INK, thickness, cv2.LINE_AA)
