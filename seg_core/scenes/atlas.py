"""All textures of a scene in one array, filtered ahead of time for every distance and slant."""

import cv2
import numpy as np

from seg_core.arrays import Pixels

LEVELS = 10


class Atlas:
    """Holds each texture halved any number of times in width and, independently, in height.

    A plain mip map would blur a road or a house front, which shrink far more one way than the other.
    """

    def __init__(self) -> None:
        self._store = np.empty(0, np.uint32)
        self._used = 0
        self.levels = np.empty((0, LEVELS, LEVELS, 3), np.int64)
        """By texture, halvings of width and halvings of height: first texel, width, height."""
        self.is_cut_out = np.empty(0, np.bool_)

    @property
    def texels(self) -> Pixels:
        """RGBA bytes as uint32. Each level has a border of one texel, so sampling needs no range checks."""
        return self._store[: self._used]

    def add(self, image: Pixels) -> int:
        """Takes uint8 RGB, or RGBA with premultiplied colours, and returns the texture's id."""
        narrowed = cv2.cvtColor(image, cv2.COLOR_RGB2RGBA) if image.shape[2] == 3 else image
        self.is_cut_out = np.append(self.is_cut_out, narrowed[..., 3].min() < 255)
        levels = np.empty((1, LEVELS, LEVELS, 3), np.int64)
        for across in range(LEVELS):
            level = narrowed
            for down in range(LEVELS):
                height, width = level.shape[:2]
                levels[0, across:, down:] = self._append(level), width, height
                if height == 1:
                    break
                level = cv2.resize(level, (width, (height + 1) // 2))
            if width == 1:
                break
            narrowed = cv2.resize(narrowed, ((width + 1) // 2, narrowed.shape[0]))
        self.levels = np.concatenate([self.levels, levels])
        return len(self.levels) - 1

    def _append(self, level: Pixels) -> int:
        height, width = level.shape[0] + 2, level.shape[1] + 2
        start, end = self._used, self._used + height * width
        if end > len(self._store):
            grown = np.empty(4 * end, np.uint32)
            grown[:start] = self.texels
            self._store = grown
        bordered = self._store[start:end].view(np.uint8).reshape(height, width, 4)
        cv2.copyMakeBorder(level, 1, 1, 1, 1, cv2.BORDER_REPLICATE, dst=bordered)
        self._used = end
        return start
