"""A schedule, counted out in steps."""

import math
from dataclasses import dataclass

from seg_core.arrays import Size
from seg_core.training.recipe import Recipe, Schedule, Stage

_FINAL_LEARNING_RATE = 1e-6


@dataclass(frozen=True)
class Span:
    """A stage with nothing left unset."""

    steps: range
    first_crop: int
    batch: int
    crop: Size
    zoom: tuple[float, float]
    stage: Stage

    def crop_numbers(self, step: int) -> range:
        first = self.first_crop + (step - self.steps.start) * self.batch
        return range(first, first + self.batch)


def plan_spans(recipe: Recipe, pictures: int) -> list[Span]:
    schedule, augmentation = recipe.schedule, recipe.augmentation
    spans, step, crops = [], 0, 0
    for stage in schedule.stages or [Stage(steps=schedule.steps, epochs=schedule.epochs)]:
        batch = stage.batch or schedule.batch
        length = stage.steps or math.ceil((stage.epochs or 0) * max(1, pictures // batch))
        crop, zoom = stage.crop or augmentation.crop, stage.zoom or augmentation.zoom
        spans.append(Span(range(step, step + length), crops, batch, crop, zoom, stage))
        step, crops = step + length, crops + length * batch
    return spans


def learning_rate(peak: float, step: int, steps: int, schedule: Schedule) -> float:
    """Linear warm-up and cosine annealing."""
    cosine = (1 + math.cos(math.pi * step / steps)) / 2
    warmup = min(1, (step + 1) / (schedule.warmup_steps + 1))
    floor = min(peak, _FINAL_LEARNING_RATE)
    return warmup * (floor + (peak - floor) * cosine)
