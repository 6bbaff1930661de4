"""The training loop. Run again with the same recipe and folder, it continues from its last checkpoint."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, nullcontext
from pathlib import Path

import cv2
from torch.utils.data import DataLoader

from seg_core.errors import SegError
from seg_core.models.variant import DEFAULT_LEVELS, PYRAMID_SUFFIX
from seg_core.progress import console, track
from seg_core.runners.host import available_cores
from seg_core.training import run_folder
from seg_core.training.checkpoint import Checkpoint, Run, find_checkpoint, own_lineage, save_checkpoint
from seg_core.training.crops import Crop, Crops
from seg_core.training.data import Data, OpenData, choose_calibration
from seg_core.training.device import (
    first_process_first,
    joined_processes,
    process_count,
    rank,
    training_device,
    wait_for_all,
)
from seg_core.training.journal import Journal
from seg_core.training.learner import Learner
from seg_core.training.recipe import Network, Recipe
from seg_core.training.stages import Span, plan_spans
from seg_core.training.starting import first_checkpoint, inherit_lineage, shared_channels
from seg_core.training.validation import predictor


def train(
    recipe: Recipe, data_root: Path, output: Path, stop_after: int | None = None, workers: int | None = None
) -> Checkpoint:
    """Train to the end of the schedule, or to step `stop_after`."""
    start = find_checkpoint(recipe.start_from) if recipe.start_from else None
    mentor = find_checkpoint(recipe.distillation.model) if recipe.distillation else None
    console.quiet = rank() > 0
    opened = OpenData(recipe, data_root, start.classes if start else None)
    classes = opened.labels.classes
    if mentor and len(shared_channels(classes, mentor.classes)) < 2:
        raise SegError(f"'{mentor.recipe.name}' shares fewer than two classes with this model. Distil another one.")
    spans = plan_spans(recipe, sum(len(paths) for paths, _ in opened.pictures))
    _check_batches(spans, recipe.schedule.accumulate)
    _check_crops(spans, recipe.network)
    parents = [parent for parent in (start, mentor) if parent]
    lineage = inherit_lineage(own_lineage(recipe, [split.data_name for split in opened.splits]), parents)
    run = Run(recipe=recipe, classes=classes, lineage=lineage, steps=spans[-1].steps.stop, data_digest=None)
    path = output / run_folder.CHECKPOINT
    with joined_processes(), nullcontext() if rank() else run_folder.claim(output):
        with first_process_first():
            if rank() and not path.exists():
                raise SegError(f"This machine cannot see {path}. Give an output folder that all machines share.")
            checkpoint = run_folder.earlier_work(output)
            if checkpoint and not _same_recipe(checkpoint, recipe):
                raise SegError(
                    f"{output} holds a run of a different recipe or of other labels. Choose another output folder."
                )
            if not checkpoint:
                checkpoint = first_checkpoint(run, start)
                if not rank():
                    save_checkpoint(checkpoint, path)
            data = opened.label(output)
            digest = data.digest()
            if checkpoint.step and checkpoint.run.data_digest not in (None, digest):
                raise SegError(f"The pictures or labels have changed since the run in {output}. Choose another folder.")
            if not rank():
                run_folder.keep_for_calibration(choose_calibration(opened.pictures), recipe.network.size, output)
        crops = Crops(recipe, data.labels, data.training, spans, data_root)
        learner = Learner(checkpoint, data.labels, mentor)
        learner.run = checkpoint.run.model_copy(update={"data_digest": digest})
        steps = range(checkpoint.step, min(stop_after or run.steps, run.steps))
        console.print(opened.describe(data))
        for parent in parents:
            if parent.step < parent.run.steps:
                console.print(f"'{parent.recipe.name}' is unfinished, at step {parent.step} of {parent.run.steps}.")
        _run(learner, _batches(crops, steps, workers), spans, steps, data, path)
        wait_for_all()
    return learner.checkpoint()


def _check_batches(spans: list[Span], accumulate: int) -> None:
    parts = process_count() * accumulate
    for span in spans:
        if span.batch % parts or span.batch < 2 * parts:
            raise SegError(
                f"A batch of {span.batch} cannot be shared by {process_count()} processes in {accumulate} passes. "
                f"Make it a multiple of {parts}, and at least {2 * parts}."
            )


def _check_crops(spans: list[Span], network: Network) -> None:
    # Once the coarsest level shrinks to a pixel early, PyTorch's bfloat16 convolution gives wrong gradients.
    levels = (network.levels or DEFAULT_LEVELS) if network.name.endswith(PYRAMID_SUFFIX) else 1
    too_small = 16 << (levels - 1)
    if min(min(span.crop) for span in spans) <= too_small:
        raise SegError(f"The crops are too small for {network.name}. Make each side over {too_small} pixels.")


def _same_recipe(checkpoint: Checkpoint, recipe: Recipe) -> bool:
    # The recipe of a format 1 run has no `taps`: the checkpoint supplies it.
    unsaid = {"network": {"taps"}} if "taps" not in recipe.network.model_fields_set else {}
    return checkpoint.recipe.model_dump(exclude=unsaid) == recipe.model_dump(exclude=unsaid)


def _span_of(step: int, spans: list[Span]) -> Span:
    return next(span for span in spans if step in span.steps)


class _Shares:
    """This process's crop numbers, step by step."""

    def __init__(self, spans: list[Span], steps: range) -> None:
        self.spans, self.steps = spans, steps

    def __iter__(self) -> Iterator[list[int]]:
        for step in self.steps:
            yield list(_span_of(step, self.spans).crop_numbers(step)[rank() :: process_count()])


def _batches(crops: Crops, steps: range, workers: int | None) -> DataLoader[Crop]:
    on_gpu = training_device().type == "cuda"
    if workers is None:
        cores = max(1, available_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
        # On a CPU, a crop costs a fifth of what the network spends on it, and both take the same cores.
        workers = min(16, cores - 1 if on_gpu else cores // 4)
    if workers > 0:
        # Before the workers fork: OpenCV's thread pool does not survive that, and hangs whoever touches it.
        cv2.setNumThreads(1)
    return DataLoader(crops, batch_sampler=_Shares(crops.spans, steps), num_workers=workers, pin_memory=on_gpu)


def _run(learner: Learner, batches: DataLoader[Crop], spans: list[Span], steps: range, data: Data, path: Path) -> None:
    run, schedule = learner.run, learner.run.recipe.schedule
    if rank():
        for batch in batches:
            learner.learn(batch, _span_of(learner.step, spans))
        return
    with closing(Journal(path.parent, data.labels, steps.start, run.steps)) as journal:
        asked = time.perf_counter()
        for batch in track(batches, "Training", steps.stop, steps.start):
            span, received = _span_of(learner.step, spans), time.perf_counter()
            loss, step = learner.learn(batch, span), learner.step
            journal.record(
                step, loss, learner.learning_rate, span.batch, received - asked, time.perf_counter() - received
            )
            # Before the checkpoint, so that a run killed here still reports its last scores when resumed.
            if step % schedule.validate_every == 0 or step == run.steps:
                network = learner.checkpoint().network().to(training_device())
                predict = predictor(network, run.classes, run.recipe.network.size)
                journal.show(step, predict, data.validation or data.training)
                if data.validation:
                    journal.score(step, predict, data.validation)
            if step % schedule.checkpoint_every == 0 or step == steps.stop:
                save_checkpoint(learner.checkpoint(), path)
                journal.summarise(step)
            asked = time.perf_counter()
