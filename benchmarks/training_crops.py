"""Whether the loader keeps up with the network: python -m benchmarks.training_crops DATA_ROOT RUN_FOLDER

Both run on one thread. The run folder supplies the model-labelled masks, and is otherwise left as it is.
"""

import sys
import time
from pathlib import Path

import cv2
import torch
from torch.utils.data import default_collate

from seg_core.training.checkpoint import load_checkpoint
from seg_core.training.crops import Crops
from seg_core.training.data import OpenData
from seg_core.training.learner import Learner
from seg_core.training.run_folder import CHECKPOINT
from seg_core.training.stages import plan_spans

WARM_UP, STEPS = 12, 20


def main(data_root: Path, folder: Path) -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    checkpoint = load_checkpoint(folder / CHECKPOINT)
    data = OpenData(checkpoint.recipe, data_root, checkpoint.classes).label(folder)
    spans = plan_spans(checkpoint.recipe, sum(len(source.samples) for source in data.training))
    crops = Crops(checkpoint.recipe, data.labels, data.training, spans, data_root)
    learner = Learner(checkpoint, data.labels, None)
    loading, learning = [], []
    for step in range(WARM_UP + STEPS):
        started = time.perf_counter()
        batch = default_collate([crops[number] for number in spans[0].crop_numbers(step)])
        loaded = time.perf_counter()
        learner.learn(batch, spans[0])
        loading.append(loaded - started)
        learning.append(time.perf_counter() - loaded)
    loader, network = (STEPS * spans[0].batch / sum(times[WARM_UP:]) for times in (loading, learning))
    print(f"{checkpoint.recipe.name}: loader {loader:.0f} crops/s, network {network:.0f}, {loader / network:.1f}x")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
