"""What a run shows of itself: lines on the console, TensorBoard curves and sample predictions."""

from pathlib import Path

import cv2
import numpy as np
from torch.utils.tensorboard import SummaryWriter

from seg_core.arrays import size_of
from seg_core.drawing.overlay import Overlay
from seg_core.files import staged_file
from seg_core.inference.sizes import resize_frame
from seg_core.progress import console
from seg_core.recordings.images import spread
from seg_core.training import run_folder
from seg_core.training.classes import Labels
from seg_core.training.sources import Source
from seg_core.training.validation import Predict, validate

_SAMPLES, _SAMPLE_WIDTH = 6, 480


class Journal:
    def __init__(self, folder: Path, labels: Labels, first_step: int, steps: int) -> None:
        self.folder, self.labels, self.steps = folder, labels, steps
        # Points past the checkpoint belong to a run that was killed.
        self.writer = SummaryWriter(str(folder / run_folder.CURVES), purge_step=first_step + 1)
        self.losses: list[float] = []
        self.crops, self.waiting, self.working = 0, 0.0, 0.0

    def record(self, step: int, loss: float, learning_rate: float, crops: int, waiting: float, working: float) -> None:
        self.writer.add_scalar("train/loss", loss, step)
        self.writer.add_scalar("train/learning_rate", learning_rate, step)
        self.losses.append(loss)
        self.crops, self.waiting, self.working = self.crops + crops, self.waiting + waiting, self.working + working

    def summarise(self, step: int) -> None:
        seconds = self.waiting + self.working
        rate, starved = self.crops / seconds, 100 * self.waiting / seconds
        self.writer.add_scalar("speed/crops_per_second", rate, step)
        self.writer.add_scalar("speed/waiting_for_crops_percent", starved, step)
        self.writer.flush()
        console.print(
            f"step {step}/{self.steps}: loss {np.mean(self.losses):.3f}, {rate:.1f} crops/s, "
            f"{starved:.0f}% of the time waiting for crops"
        )
        self.losses, self.crops, self.waiting, self.working = [], 0, 0.0, 0.0

    def score(self, step: int, predict: Predict, sources: list[Source]) -> None:
        scores = validate(predict, sources, self.labels)
        self.writer.add_scalar("validation/mIoU", scores.miou, step)
        for name, iou in scores.iou.items():
            self.writer.add_scalar(f"validation_iou/{name}", iou, step)
        each = ", ".join(f"{name} {iou:.1f}" for name, iou in scores.iou.items())
        console.print(f"step {step}/{self.steps}: validation mIoU {scores.miou:.1f} ({each})")

    def show(self, step: int, predict: Predict, sources: list[Source]) -> None:
        overlay = Overlay(self.labels.classes.described)
        everything = [(source, index) for source in sources for index in range(len(source.samples))]
        pictures = [
            source.read(index)[0] for source, index in (everything[i] for i in spread(len(everything), _SAMPLES))
        ]
        width, height = size_of(pictures[0])
        size = (_SAMPLE_WIDTH, max(1, _SAMPLE_WIDTH * height // width))
        tiles = [
            overlay(resize_frame(rgb, size), cv2.resize(predict(rgb), size, interpolation=cv2.INTER_NEAREST_EXACT))
            for rgb in pictures
        ]
        tiles += [np.zeros_like(tiles[0])] * (len(tiles) % 2)
        sheet = np.vstack([np.hstack(tiles[0::2]), np.hstack(tiles[1::2])])
        self.writer.add_image("predictions", sheet, step, dataformats="HWC")
        with staged_file(self.folder / run_folder.SAMPLES) as path:
            path.write_bytes(cv2.imencode(".png", sheet[..., ::-1])[1].tobytes())

    def close(self) -> None:
        self.writer.close()
