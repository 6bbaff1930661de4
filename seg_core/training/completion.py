"""Complete a split's labels with model-made outlines: people that nobody labelled, and objects that only have a box."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from seg_core.arrays import UNKNOWN, Floats, Mask, Pixels, size_of
from seg_core.datasets.dataset import BACKGROUND, Sample
from seg_core.datasets.masks import mask_sample
from seg_core.datasets.taxonomy import Taxonomy
from seg_core.files import staged_file
from seg_core.frames.codecs import encode_png
from seg_core.progress import track
from seg_core.training.recipe import Outlines
from seg_core.training.sources import OpenSplit

if TYPE_CHECKING:
    from seg_core.training.outlines import Outliner

PERSON = "person"
_DOUBTFUL, _SURE = 0.5, 0.85
"""Detection scores. Between them, a find is neither a person nor what the labels say."""
_MIN_BOX_SHARE = 0.005
"""Of the picture. A smaller box is about as good as an outline, and stays."""


def completed_classes(classes: Taxonomy, settings: Outlines) -> Taxonomy:
    if not settings.people or PERSON in classes.names:
        return classes
    return Taxonomy((*classes.names, PERSON), (*classes.colours, *Taxonomy.from_names([PERSON]).colours))


def _large_boxes(sample: Sample, ids: Mask, class_ids: list[int]) -> list[tuple[int, Floats]]:
    """Each one's class and corners, the largest first. Some tools write a box as a polygon."""
    boxes = []
    for shape in sample.shapes(size_of(ids)) if sample.shapes else ():
        low, high = shape.points.min(0), shape.points.max(0)
        area = np.prod(high - low)
        rectangle = shape.is_box or cv2.contourArea(shape.points.astype(np.float32)) > 0.98 * area
        if shape.class_id in class_ids and rectangle and area >= _MIN_BOX_SHARE * ids.size:
            boxes.append((area, shape.class_id, np.concatenate([low, high])))
    return [(class_id, corners) for _, class_id, corners in sorted(boxes, key=lambda box: -box[0])]


def _complete(
    rgb: Pixels, ids: Mask, boxes: list[tuple[int, Floats]], person: int | None, background: int, outliner: "Outliner"
) -> Mask:
    people, scores = outliner.find_people(rgb, _DOUBTFUL) if person is not None else (np.zeros((0, 4)), np.zeros(0))
    outlines = outliner.outline(rgb, np.array([*(corners for _, corners in boxes), *people]))
    completed, objects = ids.copy(), []
    for (class_id, corners), outline in zip(boxes, outlines, strict=False):
        inside = np.zeros(ids.shape, bool)
        left, top, right, bottom = np.rint(np.maximum(corners, 0)).astype(int)
        inside[top:bottom, left:right] = True
        inside &= (ids == class_id) | (ids == UNKNOWN)
        found = (inside & outline).any()
        completed[inside] = background if found else UNKNOWN
        objects += [(class_id, inside & outline)] if found else []
    # An outline's gaps, such as a pallet's pockets, belong to the object for some labellers and not for others.
    for _, outline in objects:
        hull = cv2.fillConvexPoly(np.zeros_like(ids), cv2.convexHull(cv2.findNonZero(outline.view(np.uint8))), (1,))
        completed[(hull > 0) & (completed != ids)] = UNKNOWN
    for class_id, outline in objects:
        completed[outline] = class_id
    for index in np.argsort(scores):
        completed[outlines[len(boxes) + index]] = person if scores[index] >= _SURE else UNKNOWN
    return completed


def complete(split: OpenSplit, settings: Outlines, cache: Path) -> OpenSplit:
    """The split with its new masks, which are kept in `cache` under a digest of what they came from."""
    from seg_core.training.outlines import Outliner  # transformers takes seconds to import.

    classes, outliner = completed_classes(split.classes, settings), Outliner()
    boxed = [classes.id_of(name) for name in settings.boxes]
    person = classes.id_of(PERSON) if settings.people else None
    background = classes.id_of(BACKGROUND) if BACKGROUND in classes.names else UNKNOWN
    samples = []
    for sample in track(split.samples, "Outlining"):
        rgb, ids = sample.read()
        digest = hashlib.sha256(rgb.tobytes() + ids.tobytes() + repr((boxed, person)).encode()).hexdigest()
        label = cache / f"{digest[:32]}.png"
        if not label.exists():
            completed = _complete(rgb, ids, _large_boxes(sample, ids, boxed), person, background, outliner)
            with staged_file(label) as path:
                path.write_bytes(encode_png(completed))
        samples.append(mask_sample(sample.image, label, len(classes.names)))
    return replace(split, classes=classes, samples=samples)
