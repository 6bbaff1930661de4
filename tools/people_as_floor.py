"""How much of the people in validation photos a model takes for floor. The people are model-labelled.

python tools/people_as_floor.py MODEL CACHE_FOLDER DATA...
"""

import sys
from pathlib import Path

import numpy as np

from seg_core import Segmenter
from seg_core.arrays import Floats
from seg_core.datasets.names import source_name
from seg_core.training.completion import PERSON, complete
from seg_core.training.recipe import Outlines, Split
from seg_core.training.sources import open_split


def main(model: str, cache: Path, roots: list[Path]) -> None:
    segmenter = Segmenter(model)
    photos: dict[str, Floats] = {}
    for root in roots:
        split = complete(open_split(Split(root=root, split="val"), Path()), Outlines(), cache)
        for sample in split.samples:
            rgb, ids = sample.read()
            taken_for = segmenter(rgb).mask[ids == split.classes.id_of(PERSON)]
            # The sets share some photos, and each counts once.
            photos.setdefault(source_name(sample.image), np.bincount(taken_for, minlength=256))
    counts = np.array([pixels for pixels in photos.values() if pixels.any()])
    print(f"{counts.sum()} person pixels in {len(counts)} of {len(photos)} photos are taken for:")
    for class_id, name in enumerate(segmenter.class_names):
        worst = np.max(counts[:, class_id] / counts.sum(1))
        print(f"{name:12}{counts[:, class_id].sum() / counts.sum():7.2%}   in one photo up to {worst:.1%}")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), [Path(root) for root in sys.argv[3:]])
