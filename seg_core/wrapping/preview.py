"""One sheet that shows a wrong normalisation: the wrapped model's result, beside what other choices would give."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from seg_core.arrays import UNKNOWN, Pixels, size_of
from seg_core.drawing.overlay import Overlay, add_caption
from seg_core.graphs.model_file import ModelInfo
from seg_core.wrapping.answer import Answer
from seg_core.wrapping.foreign import Foreign, Values
from seg_core.wrapping.normalisation import PRESETS, Normalisation

_TILE_SIDE = 640
_COLUMNS = 3


def alternatives(foreign: Foreign, answer: Answer, rgb: Pixels, chosen: Normalisation) -> Iterator[tuple[str, Values]]:
    presets = [replace(preset, bgr=chosen.bgr) for preset in PRESETS.values() if foreign.dtype != np.uint8]
    for other in (replace(chosen, bgr=not chosen.bgr), *presets):
        if other != chosen:
            yield f"Not chosen: {other}", answer.labels(foreign(rgb, other))


def draw_preview(rgb: Pixels, caption: str, results: list[tuple[str, Values]], info: ModelInfo) -> Pixels:
    """`results` are captions and class ids, of any resolution."""
    shrink = _TILE_SIDE / max(size_of(rgb))
    size = max(1, round(rgb.shape[1] * shrink)), max(1, round(rgb.shape[0] * shrink))
    plain = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    tiles = [(caption, plain)]
    for text, ids in results:
        if info.task == "classification":
            tiles.append((f"{text}: {info.class_names[ids.item()]}", plain.copy()))
        else:
            mask = np.where((ids >= 0) & (ids < len(info.classes)), ids, UNKNOWN).astype(np.uint8)
            scaled = cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
            tiles.append((text, Overlay(info.classes)(plain, scaled)))
    for text, tile in tiles:
        add_caption(tile, text)
    pictures = [tile for _, tile in tiles] + [np.zeros_like(plain)] * (-len(tiles) % _COLUMNS)
    return np.vstack([np.hstack(pictures[start : start + _COLUMNS]) for start in range(0, len(pictures), _COLUMNS)])
