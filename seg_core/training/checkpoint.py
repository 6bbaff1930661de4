"""Checkpoints are safetensors files, so loading one runs no code."""

import json
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from seg_core import models
from seg_core.datasets.taxonomy import CAMVID
from seg_core.errors import SegError
from seg_core.files import staged_file
from seg_core.settings import parse
from seg_core.training.recipe import Recipe

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    recipe: Recipe
    step: int
    weights: dict[str, Tensor]
    optimizer: dict[str, Tensor]
    """Keyed `<parameter index>.<name>`. Empty in a file that is only for export and fine-tuning."""

    def network(self) -> models.SwiftNet:
        network = build_network(self.recipe, pretrained=False)
        self.load_into(network)
        return network.eval()

    def load_into(self, network: torch.nn.Module) -> None:
        try:
            network.load_state_dict(self.weights)
        except RuntimeError as error:
            cause = str(error).splitlines()[1].strip()[:200]
            raise SegError(f"The weights of '{self.recipe.name}' are for another network: {cause}") from None


def build_network(recipe: Recipe, pretrained: bool) -> models.SwiftNet:
    return models.create(recipe.network.name, len(CAMVID.names), pretrained, recipe.network.decoder_width)


def save_checkpoint(checkpoint: Checkpoint, path: Path) -> None:
    tensors = {
        f"{group}.{name}": tensor.detach().cpu().contiguous()
        for group, named in (("weights", checkpoint.weights), ("optimizer", checkpoint.optimizer))
        for name, tensor in named.items()
    }
    header = {"format_version": FORMAT_VERSION, "step": checkpoint.step}
    description = json.dumps({**header, "recipe": checkpoint.recipe.model_dump(mode="json")})
    with staged_file(path) as staged:
        staged.write_bytes(save(tensors, {"seg_ros": description}))


def load_checkpoint(path: Path) -> Checkpoint:
    if not path.is_file():
        raise SegError(f"{path} is not a file. Give the .safetensors checkpoint that `seg train` wrote.")
    try:
        with safe_open(path, "pt") as file:
            description = json.loads(file.metadata()["seg_ros"])
            version, step, recipe = (description[key] for key in ("format_version", "step", "recipe"))
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
    except (SafetensorError, KeyError, TypeError, ValueError):
        raise SegError(f"{path} is damaged or not a checkpoint. Give one that `seg train` wrote.") from None
    if version != FORMAT_VERSION:
        raise SegError(f"{path} has checkpoint format {version}, and this release reads {FORMAT_VERSION}. Upgrade.")
    weights, optimizer = (
        {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
        for prefix in ("weights.", "optimizer.")
    )
    return Checkpoint(parse(Recipe, recipe, path), step, weights, optimizer)
