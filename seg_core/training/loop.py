"""The training loop. Run again with the same recipe and folder, it continues from its last checkpoint."""

import hashlib
import math
import time
from pathlib import Path

import torch
from filelock import FileLock, Timeout
from torch.utils.data import DataLoader

from seg_core.arrays import Mask, Pixels, size_of
from seg_core.datasets.camvid import Sample, open_split
from seg_core.datasets.taxonomy import CAMVID
from seg_core.errors import SegError
from seg_core.evaluation.confusion import evaluate
from seg_core.inference.decode import decode_mask
from seg_core.inference.sizes import fit_size, resize_frame
from seg_core.models import SwiftNet
from seg_core.progress import console, track
from seg_core.recordings.images import list_images
from seg_core.training.checkpoint import Checkpoint, build_network, load_checkpoint, save_checkpoint
from seg_core.training.crops import Crops, Source
from seg_core.training.depthwise import speed_up_depthwise
from seg_core.training.device import autocast, training_device
from seg_core.training.losses import segmentation_loss
from seg_core.training.recipe import Recipe, Schedule
from seg_core.training.teacher import teach

CHECKPOINT_NAME = "checkpoint.safetensors"
_FINAL_LEARNING_RATE = 1e-6
_MAX_GRADIENT_NORM = 10.0


def train(recipe: Recipe, data_root: Path, output: Path, stop_after: int | None = None) -> Path:
    """Train to the end of the schedule, or to step `stop_after`. Returns the checkpoint's path."""
    splits = [open_split(data_root / split.root, split.split) for split in recipe.train]
    validation = open_split(data_root / recipe.validation.root, recipe.validation.split) if recipe.validation else []
    labelled = [Source(samples, split.share) for samples, split in zip(splits, recipe.train, strict=True)]
    folders = recipe.teacher.folders if recipe.teacher else []
    pictures = [sample.image for samples in splits for sample in samples]
    _check_validation(validation, pictures + [p for folder in folders for p in list_images(data_root / folder.images)])
    path = output / CHECKPOINT_NAME
    # A run that failed before doing any work must not block its corrected recipe.
    started = path.exists() and (load_checkpoint(path).step > 0 or (output / "teacher").exists())
    first = None if started else _first_checkpoint(recipe)
    output.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(output / ".lock", timeout=0):
            if first:
                save_checkpoint(first, path)
            checkpoint = load_checkpoint(path)
            if checkpoint.recipe != recipe:
                raise SegError(f"{output} holds a run of a different recipe. Choose another output folder.")
            taught_samples = teach(recipe, splits[0], data_root, output / "teacher")
            taught = [Source(samples, folder.share) for samples, folder in zip(taught_samples, folders, strict=True)]
            last_step = min(stop_after or recipe.schedule.steps, recipe.schedule.steps)
            _run(checkpoint, Crops(labelled, taught, recipe), validation, last_step, path)
    except Timeout:
        raise SegError(f"Another run is training in {output}. Wait for it, or choose another folder.") from None
    return path


def _check_validation(validation: list[Sample], training: list[Path]) -> None:
    def digest(image: Path) -> bytes:
        return hashlib.sha256(image.read_bytes()).digest()

    for sample in validation:
        sample.read()
    held_out = {digest(sample.image): sample.image for sample in validation}
    for image in training if held_out else ():
        if twin := held_out.get(digest(image)):
            raise SegError(f"{twin} is validated on and also trained on ({image}). Separate the splits.")


def _first_checkpoint(recipe: Recipe) -> Checkpoint:
    torch.manual_seed(recipe.seed)
    return Checkpoint(recipe, 0, build_network(recipe, recipe.network.pretrained).state_dict(), {})


def _make_optimizer(network: SwiftNet, checkpoint: Checkpoint) -> torch.optim.AdamW:
    schedule = checkpoint.recipe.schedule
    groups = [
        {
            "params": [p for name, p in network.named_parameters() if name.startswith("encoder.") == in_encoder],
            "peak": schedule.learning_rate * factor,
        }
        for in_encoder, factor in ((True, schedule.encoder_factor), (False, 1))
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=schedule.weight_decay, fused=True)
    parameters = [p for group in optimizer.param_groups for p in group["params"]]
    for key, saved in checkpoint.optimizer.items():
        index, name = key.split(".")
        parameter = parameters[int(index)]
        # The fused update walks memory directly, so the moments need their parameter's layout.
        restored = torch.empty_like(parameter).copy_(saved) if saved.ndim else saved.to(parameter.device)
        optimizer.state[parameter][name] = restored
    return optimizer


def learning_rate(peak: float, step: int, schedule: Schedule) -> float:
    """Linear warm-up and cosine annealing."""
    cosine = (1 + math.cos(math.pi * step / schedule.steps)) / 2
    warmup = min(1, (step + 1) / (schedule.warmup_steps + 1))
    return warmup * (_FINAL_LEARNING_RATE + (peak - _FINAL_LEARNING_RATE) * cosine)


def _run(checkpoint: Checkpoint, crops: Crops, validation: list[Sample], last_step: int, path: Path) -> None:
    recipe, schedule, device = checkpoint.recipe, checkpoint.recipe.schedule, training_device()
    network = checkpoint.network().train().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    if device.type == "cpu":
        speed_up_depthwise(network)
    optimizer = _make_optimizer(network, checkpoint)
    numbers = range(checkpoint.step * schedule.batch, last_step * schedule.batch)
    # On a CPU, loader processes would only take cores from the network.
    workers = torch.get_num_threads() if device.type == "cuda" else 0
    batches = track(
        DataLoader(crops, schedule.batch, sampler=numbers, num_workers=workers), "Training", last_step, checkpoint.step
    )
    losses, started = [], time.perf_counter()
    for step, batch in enumerate(batches, checkpoint.step + 1):
        torch.manual_seed(recipe.seed + step)  # For encoders with dropout.
        for group in optimizer.param_groups:
            group["lr"] = learning_rate(group["peak"], step - 1, schedule)
        optimizer.zero_grad()
        rgb, ids, weights = (tensor.to(device) for tensor in batch)
        with autocast():
            logits = network(rgb.permute(0, 3, 1, 2).float())
        loss = segmentation_loss(logits, ids, weights, recipe.loss)
        loss.backward()
        if not torch.nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRADIENT_NORM).isfinite():
            raise SegError(f"Training diverged at step {step}. Lower schedule.learning_rate and start a new run.")
        optimizer.step()
        losses.append(loss.item())
        if step % schedule.checkpoint_every == 0 or step == last_step:
            state = optimizer.state_dict()["state"]
            moments = {f"{index}.{name}": value for index in state for name, value in state[index].items()}
            save_checkpoint(Checkpoint(recipe, step, network.state_dict(), moments), path)
            rate = len(losses) * schedule.batch / (time.perf_counter() - started)
            console.print(f"step {step}/{schedule.steps}: loss {sum(losses) / len(losses):.3f}, {rate:.1f} crops/s")
            losses, started = [], time.perf_counter()
        if validation and (step % schedule.validate_every == 0 or step == schedule.steps):
            console.print(f"step {step}/{schedule.steps}: validation mIoU {_validate(network, validation, recipe):.1f}")


def _validate(network: SwiftNet, samples: list[Sample], recipe: Recipe) -> float:
    def predict(rgb: Pixels) -> Mask:
        image = torch.from_numpy(resize_frame(rgb, fit_size(size_of(rgb), recipe.network.size)))
        with torch.no_grad(), autocast():
            logits = network(image[None].permute(0, 3, 1, 2).float().to(training_device()))
        return decode_mask(logits[0].float().contiguous().cpu().numpy(), size_of(rgb))[0]

    network.eval()
    miou = evaluate(predict, samples, CAMVID.names).miou
    network.train()
    return miou
