"""From a folder of labels to a model file, without a recipe."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from seg_core.datasets.checks import class_pixels
from seg_core.datasets.dataset import Dataset, Unlabelled
from seg_core.datasets.layouts import open_dataset
from seg_core.datasets.taxonomy import same_name
from seg_core.errors import SegError
from seg_core.inference.segmenter import Segmenter
from seg_core.progress import console, track
from seg_core.settings import parse
from seg_core.training.checkpoint import Checkpoint, find_checkpoint, load_checkpoint
from seg_core.training.classes import Labels
from seg_core.training.device import process_count, rank, training_device
from seg_core.training.export import export, find_calibration
from seg_core.training.loop import train
from seg_core.training.recipe import Network, Recipe
from seg_core.training.run_folder import CHECKPOINT
from seg_core.training.sources import Source, open_split
from seg_core.training.validation import Predict, Scores, predictor, validate
from seg_core.zoo import CHECKPOINT_SUFFIX

MAX_INT8_COST = 1.0
"""In points of mIoU."""
_FRESH_NETWORK = Network(name="swiftnet-mnv4s", decoder_width=64)
_BATCH = 8
_STEPS_PER_PICTURE, _MIN_STEPS, _MAX_STEPS = 5, 300, 5000
_MIN_PIXELS_TO_JUDGE = 2000


@dataclass(frozen=True)
class ClassReport:
    """In percent, on the held-out pictures. None where they cannot tell."""

    name: str
    before: float | None
    after: float | None
    kept: float | None
    """Of the pixels that the start model gave this class and the labels allow, those that still get it."""


@dataclass(frozen=True)
class Outcome:
    model: Path
    pictures: int
    classes: list[ClassReport]
    int8_cost: float


def _choose_split(dataset: Dataset) -> tuple[str, bool]:
    """The split to train on, and whether there is another to validate on."""
    split = next((name for name in ("all", "train", "val") if name in dataset.splits), None)
    if split is None:
        raise SegError(f"{dataset.root} has only a test split, which is never trained on. Rename it to train.")
    # A data.yaml must name a val split, so people repeat the training folder there.
    images = [[sample.image for sample in dataset.split(name)] for name in (split, "val") if name in dataset.splits]
    return split, len(images) == 2 and images[0] != images[1]


def recipe_for(
    data: Path, start: str | None, unlabelled: Unlabelled, names: list[str], matches: dict[str, str], steps: int | None
) -> Recipe:
    """Its data root is the folder above `data`."""
    dataset = open_dataset(data, unlabelled, names or None)
    split, has_validation = _choose_split(dataset)
    drawn = class_pixels(dataset.split(split), len(dataset.classes.names)).sum(0)
    # A name that was listed and never drawn is no reason for a new class.
    undrawn: dict[str, object] = {name: [] for name, used in zip(dataset.classes.names, drawn, strict=True) if not used}
    source = {"root": data.name, "unlabelled": unlabelled, "names": names, "classes": undrawn | matches}
    if has_validation:
        training, validation = {"split": split}, {"split": "val"}
    else:
        training, validation = ({"split": split, "recordings": side} for side in ("kept", "held_out"))
    steps = steps or int(np.clip(_STEPS_PER_PICTURE * len(dataset.split(split)), _MIN_STEPS, _MAX_STEPS))
    network = find_checkpoint(start).recipe.network if start else _FRESH_NETWORK
    title = data.name if data.is_dir() else data.stem if data.suffix.lower() == ".zip" else data.parent.name
    name = re.sub(r"[^\w-]+", "_", title).strip("_-")
    labelled = [matches.get(name, name) for name in dataset.classes.names if name not in undrawn]
    keep_people = not any(same_name(name, "person") for name in labelled)
    distillation = {"model": start, "weight": 8, "within_labels": True, "keep_people": keep_people}
    values = {
        "name": name if name and name + CHECKPOINT_SUFFIX != CHECKPOINT else "model",
        "network": network,
        "start_from": start,
        "train": [source | training],
        "validation": source | validation,
        # The start model goes on teaching the classes that the labels leave open, so that they are not forgotten.
        "distillation": distillation if start else None,
        "augmentation": {
            "crop": [min(384, side) for side in network.size],
            "zoom": [0.7, 1.4],
            "rare_crops": 0.3,
            "colour": 0.5,
            "optics": 0.2,
        },
        "loss": {"boundary_distances": "measured", "jaccard": 2, "label_stride": 2},
        "schedule": {
            "stages": [{"steps": steps, "freeze_norms": bool(start)}],
            "batch": _BATCH * process_count(),
            "learning_rate": 0.001 if start else 0.002,
            "encoder_factor": 0.1 if start else 0.3,
            "head_factor": 20 if start else 1,
            "warmup_steps": steps // 20,
            "average_last": 0.3,
            "validate_every": max(100, steps // 4),
        },
    }
    return parse(Recipe, values, data)


def fine_tune(
    recipe: Recipe, data_root: Path, output: Path, stop_after: int | None, workers: int | None
) -> Outcome | None:
    """Train, export and compare. None if the run was paused, and in all processes but the first."""
    model = output / f"{recipe.name}.onnx"
    for path in (model, model.with_suffix(CHECKPOINT_SUFFIX)):
        if path.exists() and not (output / CHECKPOINT).exists():
            raise SegError(f"{path} already exists. Choose another output folder.")
    checkpoint = train(recipe, data_root, output, stop_after, workers)
    if rank() or checkpoint.step < checkpoint.run.steps:
        return None
    labels = Labels(checkpoint.classes)
    held_out = Source(open_split(recipe.validation[0], data_root), labels)
    calibration = find_calibration(recipe, output / CHECKPOINT, None, data_root)

    def miou(path: Path, precision: str) -> float:
        return validate(_deployed(path, precision), [held_out], labels).miou

    # What lies there may be an export from a pause in this run.
    weights = model.with_suffix(CHECKPOINT_SUFFIX)
    if not (model.exists() and weights.exists() and (found := load_checkpoint(weights)).step == found.run.steps):
        export(checkpoint, calibration, model)
    exact, rounded = miou(model, "float32"), miou(model, "int8")
    if exact - rounded > MAX_INT8_COST and process_count() == 1:
        console.print(f"INT8 costs {exact - rounded:.1f} points of mIoU, so training goes on with INT8 rounding.")
        aware = train(_int8_recipe(checkpoint, output), data_root, output / "int8", workers=workers)
        export(aware, calibration, candidate := output / "int8" / model.name)
        if (improved := miou(candidate, "int8")) > rounded:
            rounded = improved
            for suffix in (CHECKPOINT_SUFFIX, ".onnx"):
                candidate.with_suffix(suffix).replace(model.with_suffix(suffix))
    start = find_checkpoint(recipe.start_from) if recipe.start_from else None
    return Outcome(model, len(held_out.samples), _compare(start, model, held_out, labels), exact - rounded)


def _deployed(model: Path, precision: str) -> Predict:
    segmenter = Segmenter(model, precision=precision, device="cpu")
    return lambda rgb: segmenter(rgb).mask


def _int8_recipe(checkpoint: Checkpoint, output: Path) -> Recipe:
    values = checkpoint.recipe.model_dump()
    stage = {"steps": max(1, checkpoint.run.steps // 4), "freeze_norms": True, "int8": True}
    values["schedule"] |= {"stages": [stage], "learning_rate": 1e-4, "encoder_factor": 0.5, "warmup_steps": 0}
    return parse(Recipe, values | {"start_from": str(output / CHECKPOINT)}, output)


def _compare(start: Checkpoint | None, model: Path, held_out: Source, labels: Labels) -> list[ClassReport]:
    """The new model's class list begins with the start model's, so their ids agree."""
    old = predictor(start.network().to(training_device()), start.classes, start.recipe.network.size) if start else None
    new, before, after = _deployed(model, "auto"), Scores(labels), Scores(labels)
    claimed, kept = np.zeros(256, np.int64), np.zeros(256, np.int64)
    for index in track(range(len(held_out.samples)), "Comparing"):
        rgb, ids = held_out.read(index)
        after.add(ids, new_mask := new(rgb))
        if old:
            before.add(ids, old_mask := old(rgb))
            allowed = before.allows(ids, old_mask)
            claimed += np.bincount(old_mask[allowed], minlength=256)
            kept += np.bincount(old_mask[allowed & (old_mask == new_mask)], minlength=256)
    return [
        ClassReport(
            name,
            before.iou.get(name) if start and name in start.classes.names else None,
            after.iou.get(name),
            100 * kept[index] / claimed[index] if claimed[index] >= _MIN_PIXELS_TO_JUDGE else None,
        )
        for index, name in enumerate(labels.classes.names)
    ]
