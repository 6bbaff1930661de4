"""The network, its optimiser and its running average, one step at a time."""

import copy
from collections.abc import Sequence
from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from seg_core.arrays import UNKNOWN
from seg_core.errors import SegError
from seg_core.training.checkpoint import Checkpoint
from seg_core.training.classes import Labels
from seg_core.training.depthwise import speed_up_depthwise
from seg_core.training.device import autocast, process_count, rank, training_device
from seg_core.training.losses import SegmentationLoss, distillation_loss, spare
from seg_core.training.rounding import rounded_like_int8
from seg_core.training.stages import Span, learning_rate
from seg_core.training.starting import shared_channels

_MAX_GRADIENT_NORM = 10.0


def _place(network: nn.Module) -> None:
    network.to(training_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]


class Learner:
    def __init__(self, checkpoint: Checkpoint, labels: Labels, mentor: Checkpoint | None) -> None:
        """`mentor` is the model to distil."""
        self.run, self.step = checkpoint.run, checkpoint.step
        self.network = checkpoint.network(averaged=False)
        _place(self.network)
        if training_device().type == "cpu":
            speed_up_depthwise(self.network)
        self.norms = [layer for layer in self.network.modules() if isinstance(layer, nn.BatchNorm2d)]
        self.synchronised = DistributedDataParallel(self.network) if process_count() > 1 else None
        self.optimizer = self._restore_optimizer(checkpoint.optimizer)
        self.averaged = {name: value.to(training_device()) for name, value in checkpoint.averaged.items()}
        self.loss = SegmentationLoss(self.run.recipe.loss, torch.from_numpy(labels.members()).to(training_device()))
        self.mentor = mentor.network() if mentor else None
        self.shared = shared_channels(self.run.classes, mentor.classes) if mentor else {}
        self.people, self.ground = (
            torch.from_numpy(labels.within(*names)).bool().to(training_device())
            for names in (["person", "bicyclist", "rider"], ["drivable", "road", "sidewalk"])
        )
        if self.mentor:
            _place(self.mentor)

    def _restore_optimizer(self, moments: dict[str, Tensor]) -> torch.optim.Optimizer:
        schedule, slow = self.run.recipe.schedule, set(self.network.encoder_parameters())
        head, coupled = set(self.network.get_submodule("head.conv").parameters()), schedule.optimizer == "adam"
        decoder = set(self.network.parameters()) - slow - head
        groups = [
            {
                "params": [parameter for parameter in self.network.parameters() if parameter in members],
                "peak": schedule.learning_rate * factor,
                "weight_decay": schedule.weight_decay * (factor if coupled and members is slow else 1),
            }
            for members, factor in ((slow, schedule.encoder_factor), (decoder, 1), (head, schedule.head_factor))
        ]
        optimizer = (torch.optim.Adam if coupled else torch.optim.AdamW)(groups, betas=(0.9, 0.99), fused=True)
        parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
        for key, saved in moments.items():
            index, name = key.split(".")
            parameter = parameters[int(index)]
            # The fused update walks memory directly, so the moments need their parameter's layout.
            restored = torch.empty_like(parameter).copy_(saved) if saved.ndim else saved.to(parameter.device)
            optimizer.state[parameter][name] = restored
        return optimizer

    @property
    def learning_rate(self) -> float:
        return float(self.optimizer.param_groups[1]["lr"])

    def learn(self, batch: Sequence[Tensor], span: Span) -> float:
        """Take one step on this process's share of a batch, and return the loss."""
        recipe, stage = self.run.recipe, span.stage
        torch.manual_seed(recipe.seed + self.step * process_count() + rank())  # For encoders with dropout.
        if stage.reset_optimizer and self.step == span.steps.start:
            self.optimizer.state.clear()
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate(group["peak"], self.step, self.run.steps, recipe.schedule)
        self.network.train()
        frozen = self.norms if stage.freeze_norms else []
        for norm in frozen:
            norm.eval()
        self.optimizer.zero_grad()
        passes, total = recipe.schedule.accumulate, 0.0
        parts = zip(*(tensor.to(training_device(), non_blocking=True).chunk(passes) for tensor in batch), strict=True)
        with rounded_like_int8(self.network) if stage.int8 else nullcontext():
            for index, part in enumerate(parts, 1):
                with self.synchronised.no_sync() if self.synchronised and index < passes else nullcontext():
                    loss = self._loss(*part) / passes
                    loss.backward()
                total += loss.item()
        for norm in frozen:
            norm.zero_grad()
        self.step += 1
        if not torch.nn.utils.clip_grad_norm_(self.network.parameters(), _MAX_GRADIENT_NORM).isfinite():
            raise SegError(f"Training diverged at step {self.step}. Lower schedule.learning_rate and start a new run.")
        self.optimizer.step()
        self._average()
        return total

    def _loss(self, rgb: Tensor, ids: Tensor, weights: Tensor) -> Tensor:
        image = rgb.permute(0, 3, 1, 2).float()
        with autocast():
            logits = (self.synchronised or self.network)(image)
        if not (self.mentor and (settings := self.run.recipe.distillation)):
            return self.loss(logits, ids, weights)
        ours, theirs = list(self.shared), list(self.shared.values())
        with torch.no_grad(), autocast():
            taught = self.mentor(image)[:, theirs]
        if settings.keep_people:
            ids = spare(ids, taught, self.people[ours], self.ground)
        distilled = distillation_loss(logits[:, ours], taught, ids, self.loss.members[:, ours], settings)
        return self.loss(logits, ids, weights * (ids != UNKNOWN)) + distilled

    def _average(self) -> None:
        count = self.step - round(self.run.steps * (1 - self.run.recipe.schedule.average_last))
        if count == 1:
            self.averaged = copy.deepcopy(dict(self.network.state_dict()))
        elif count > 1:
            for name, value in self.network.state_dict().items():
                if value.is_floating_point():
                    self.averaged[name].lerp_(value, 1 / count)

    def checkpoint(self) -> Checkpoint:
        state = self.optimizer.state_dict()["state"]
        moments = {f"{index}.{name}": value for index in state for name, value in state[index].items()}
        return Checkpoint(self.run, self.step, self.network.state_dict(), moments, self.averaged)
