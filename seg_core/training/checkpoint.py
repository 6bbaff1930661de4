"""Checkpoints are safetensors files, so loading one runs no code."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from pydantic import NonNegativeInt, PositiveInt
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from seg_core import models
from seg_core.datasets.taxonomy import CAMVID
from seg_core.errors import SegError
from seg_core.files import staged_file
from seg_core.models.swiftnet import SwiftNet
from seg_core.settings import Settings, parse
from seg_core.training.classes import Classes
from seg_core.training.recipe import Recipe
from seg_core.zoo import CHECKPOINT_SUFFIX, find_model

FORMAT_VERSION = 2
_GROUPS = ("weights", "optimizer", "averaged")


class Lineage(Settings):
    """What a model owes to its own data, and to every model that it learned from."""

    credits: list[str]
    terms: list[str]
    trained_on: list[str]
    learned_from: list[str]


class Run(Settings):
    """What is settled before the first step."""

    recipe: Recipe
    classes: Classes
    lineage: Lineage
    steps: PositiveInt
    data_digest: str | None
    """Shows whether the pictures or labels have changed since. Format 1 has none."""


class _Header(Settings):
    format_version: int
    step: NonNegativeInt
    run: Run


@dataclass(frozen=True)
class Checkpoint:
    run: Run
    step: int
    weights: dict[str, Tensor]
    optimizer: dict[str, Tensor] = field(default_factory=dict)
    """Keyed `<parameter index>.<name>`. Empty in a file that is only for export and fine-tuning."""
    averaged: dict[str, Tensor] = field(default_factory=dict)

    @property
    def recipe(self) -> Recipe:
        return self.run.recipe

    @property
    def classes(self) -> Classes:
        return self.run.classes

    def network(self, averaged: bool = True) -> SwiftNet:
        """Its output has one channel for each of `classes.universal`."""
        network = build_network(self.run, pretrained=False)
        load_weights(network, (averaged and self.averaged) or self.weights, self.recipe.name)
        return network.eval()


def build_network(run: Run, pretrained: bool) -> SwiftNet:
    settings = run.recipe.network.model_dump(exclude={"name", "pretrained", "size"})
    return models.create(run.recipe.network.name, len(run.classes.universal), pretrained, **settings)


def load_weights(network: torch.nn.Module, weights: dict[str, Tensor], owner: str) -> None:
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        cause = str(error).splitlines()[1].strip()[:200]
        raise SegError(f"The weights of '{owner}' are for another network: {cause}") from None


def save_checkpoint(checkpoint: Checkpoint, path: Path) -> None:
    tensors = {
        f"{group}.{name}": tensor.detach().cpu().contiguous()
        for group in _GROUPS
        for name, tensor in getattr(checkpoint, group).items()
    }
    header = _Header(format_version=FORMAT_VERSION, step=checkpoint.step, run=checkpoint.run)
    with staged_file(path) as staged:
        staged.write_bytes(save(tensors, {"seg_ros": header.model_dump_json()}))


def own_lineage(recipe: Recipe, data_names: list[str]) -> Lineage:
    splits = [f"{name}/{split.split}" for name, split in zip(data_names, recipe.train, strict=True)]
    terms = [recipe.terms] if recipe.terms != Recipe.model_fields["terms"].default else []
    return Lineage(credits=recipe.credits, terms=terms, trained_on=splits, learned_from=[])


def _from_format_1(header: dict[str, Any], path: Path) -> _Header:
    """Format 1 knew CamVid's classes alone, and read a ResNet after its ReLUs."""
    values = header["recipe"]
    recipe = parse(Recipe, values, path)
    with suppress(SegError):  # Other encoders refuse the setting.
        models.create(recipe.network.name, 1, taps="after_relu")
        recipe = parse(Recipe, {**values, "network": {**values["network"], "taps": "after_relu"}}, path)
    classes = Classes(names=list(CAMVID.names), colours=list(CAMVID.colours), parts={}, void=[])
    steps = values["schedule"]["steps"]
    lineage = own_lineage(recipe, [split.root.name for split in recipe.train])
    run = Run(recipe=recipe, classes=classes, lineage=lineage, steps=steps, data_digest=None)
    return parse(_Header, {"format_version": 1, "step": header["step"], "run": run}, path)


def load_checkpoint(path: Path) -> Checkpoint:
    if not path.is_file():
        raise SegError(f"{path} is not a file. Give the {CHECKPOINT_SUFFIX} checkpoint that `seg train` wrote.")
    try:
        with safe_open(path, "pt") as file:
            values = json.loads(file.metadata()["seg_ros"])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        if (version := values["format_version"]) not in (1, FORMAT_VERSION):
            raise SegError(
                f"{path} has checkpoint format {version}, and this release reads 1 to {FORMAT_VERSION}. Upgrade."
            )
        header = _from_format_1(values, path) if version == 1 else parse(_Header, values, path)
    except SegError:
        raise
    except (SafetensorError, KeyError, TypeError, ValueError, RecursionError):
        raise SegError(f"{path} is damaged or not a checkpoint. Give one that `seg train` wrote.") from None
    groups = (
        {name.removeprefix(f"{group}."): tensor for name, tensor in tensors.items() if name.startswith(f"{group}.")}
        for group in _GROUPS
    )
    return Checkpoint(header.run, header.step, *groups)


def find_checkpoint(model: str) -> Checkpoint:
    """From a checkpoint's path, or the weights beside a shipped model or a model file."""
    if model.endswith(CHECKPOINT_SUFFIX):
        if not (path := Path(model).expanduser()).is_file():
            raise SegError(f"There is no checkpoint {model}. Train its recipe first, or correct the path.")
        return load_checkpoint(path)
    weights = find_model(model).with_suffix(CHECKPOINT_SUFFIX)
    if not weights.is_file():
        raise SegError(f"{model} has no weights beside it. Put {weights.name}, which `seg export` wrote, there.")
    return load_checkpoint(weights)
