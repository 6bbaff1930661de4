"""Objects moved from one labelled picture to another. Each function changes its picture and mask in place."""

import cv2
import numpy as np
from numpy.random import Generator

from seg_core.arrays import UNKNOWN, Mask, Pixels, size_of
from seg_core.errors import SegError
from seg_core.recordings.images import spread
from seg_core.training.appearance import shift_colours
from seg_core.training.sources import Source, choose

_MAX_DONORS = 1000
_MIN_FIGURE_HEIGHT, _MAX_FIGURE_HEIGHT = 40, 320


def paste_objects(rgb: Pixels, ids: Mask, donors: Source, objects: Mask, rng: Generator) -> None:
    """`objects` marks the labels that may move. They keep their height, so their size still suits their distance."""
    index, label = donors.draw_rare(np.ones_like(objects), rng)
    donor_rgb, donor_ids = donors.read(index)
    shift = np.array([[1, 0, rng.uniform(-0.3, 0.3) * ids.shape[1]], [0, 1, 0]])
    shift[:, :2] *= ids.shape[0] / donor_ids.shape[0]
    donor_ids = cv2.warpAffine(donor_ids, shift, size_of(ids), flags=cv2.INTER_NEAREST, borderValue=(UNKNOWN,))
    where = cv2.LUT(donor_ids, objects * ((rng.random(256) < 0.3) | (np.arange(256) == label)))
    cv2.copyTo(cv2.warpAffine(donor_rgb, shift, size_of(ids)), where, rgb)
    cv2.copyTo(donor_ids, where, ids)


class Crowd:
    """The people of the training pictures, cut out."""

    def __init__(self, sources: list[Source], person: int, floor: Mask) -> None:
        self.person, self.floor = person, floor
        self.figures: list[Pixels] = []
        """RGBA."""
        donors = [(source, int(index)) for source in sources for index in np.flatnonzero(source.pixels[:, person])]
        for source, index in (donors[place] for place in spread(len(donors), _MAX_DONORS)):
            rgb, ids = source.read(index)
            _, regions, boxes, _ = cv2.connectedComponentsWithStats((ids == person).view(np.uint8))
            for region, (x, y, width, height, area) in enumerate(boxes[1:], 1):
                if height >= _MIN_FIGURE_HEIGHT and area > 0.25 * width * height:
                    window = np.s_[y : y + height, x : x + width]
                    figure = np.dstack([rgb[window], (regions[window] == region) * np.uint8(255)])
                    shrink = min(1, _MAX_FIGURE_HEIGHT / height)
                    self.figures.append(cv2.resize(figure, (max(1, int(width * shrink)), int(height * shrink))))
        if not self.figures:
            raise SegError("The training labels show no person to paste. Remove augmentation.bystanders.")
        self.detail = np.array([len(figure) for figure in self.figures], float)

    def stand_on_floor(self, rgb: Pixels, ids: Mask, rng: Generator) -> None:
        height, width = ids.shape
        places = np.flatnonzero(cv2.LUT(ids, self.floor))
        if not places.size:
            return
        # The far ones first, so that the near ones hide them.
        for place in np.sort(rng.choice(places, rng.integers(1, 4))):
            foot_y, foot_x = divmod(place, width)
            figure = self.figures[choose(self.detail, rng)]
            # A person's size grows with their distance below the horizon, which lies near the floor's far edge.
            tall = (0.12 * height + foot_y - places[0] // width) * np.exp(rng.uniform(-0.8, 0.7))
            scale = tall / max(figure.shape[:2])
            lean = rng.uniform(-180, 180) if rng.random() < 0.15 else rng.normal(0, 5)  # Some have fallen.
            feet = (figure.shape[1] / 2, float(len(figure)))
            move = cv2.getRotationMatrix2D(feet, lean, scale)
            move[:, :2] *= [rng.choice([-1, 1]) * rng.uniform(0.8, 1.4), 1]
            move[:, 2] = (foot_x, foot_y) - move[:, :2] @ feet
            clothes = np.ascontiguousarray(figure[..., :3])
            if rng.random() < 0.6:
                clothes = shift_colours(np.ascontiguousarray(clothes[..., rng.permutation(3)]), rng)
            if rng.random() < 0.2:  # Nearly all the photographed trousers are dark.
                clothes = cv2.convertScaleAbs(clothes, alpha=rng.uniform(0.7, 1.5), beta=rng.uniform(30, 110))
            cover = cv2.warpAffine(figure[..., 3].astype(np.float32) / 255, move, (width, height))
            rgb[:] = cv2.blendLinear(
                cv2.warpAffine(clothes, move, (width, height), borderMode=cv2.BORDER_REPLICATE), rgb, cover, 1 - cover
            )
            ids[cover > 0.4] = self.person
