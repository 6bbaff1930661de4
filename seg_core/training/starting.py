"""A run's first weights, and what it inherits from other models."""

import math

import torch

from seg_core.training.checkpoint import Checkpoint, Lineage, Run, build_network, load_weights
from seg_core.training.classes import Classes

_HEAD = ("head.conv.weight", "head.conv.bias")


def inherit_lineage(own: Lineage, parents: list[Checkpoint]) -> Lineage:
    """A model's terms and credits pass on to whatever learns from it."""
    merged = own.model_dump()
    for parent in parents:
        merged["learned_from"].append(parent.recipe.name)
        for name, entries in parent.run.lineage.model_dump().items():
            merged[name] += entries
    return Lineage(**{name: list(dict.fromkeys(entries)) for name, entries in merged.items()})


def shared_channels(ours: Classes, theirs: Classes) -> dict[int, int]:
    """For each of our universal classes that they score too, their channel."""
    found = {channel: theirs.find(name) for channel, name in enumerate(ours.universal)}
    return {channel: twins[0] for channel, twins in found.items() if len(twins) == 1}


def first_checkpoint(run: Run, start: Checkpoint | None) -> Checkpoint:
    torch.manual_seed(run.recipe.seed)
    network = build_network(run, pretrained=start is None and run.recipe.network.pretrained)
    if start:
        fresh, weights = network.state_dict(), start.network().state_dict()
        for name in _HEAD:
            if fresh[name].shape[1:] == weights[name].shape[1:]:
                # A new class starts out as the mean of the old ones, so that it wins nowhere until it is learned.
                fresh[name][:] = weights[name].mean(0)
                for ours, theirs in shared_channels(run.classes, start.classes).items():
                    fresh[name][ours] = weights[name][theirs]
                # The new parts of an old class share its probability.
                for whole, group in zip(run.classes.names, run.classes.groups, strict=False):
                    if len(twins := start.classes.find(whole)) == 1 and len(group) > 1:
                        fresh[name][group] = weights[name][twins[0]] - math.log(len(group)) * name.endswith("bias")
        load_weights(network, weights | {name: fresh[name] for name in _HEAD}, start.recipe.name)
    return Checkpoint(run, 0, network.state_dict())
