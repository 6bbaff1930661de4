"""Gradient checkpointing that leaves the BN statistics as a plain pass would."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint


@contextmanager
def _scratch_statistics(unit: nn.Module) -> Iterator[None]:
    """The repeated pass updates copies, so that a batch is counted once."""
    kept = [(layer, name, value) for layer in unit.modules() for name, value in layer.named_buffers(recurse=False)]
    for layer, name, value in kept:
        setattr(layer, name, value.clone())
    try:
        yield
    finally:
        for layer, name, value in kept:
            setattr(layer, name, value)


def _forward(unit: nn.Module, features: Tensor | list[Tensor], *others: Any) -> Any:
    if not (unit.training and torch.is_grad_enabled()):
        return type(unit).forward(unit, features, *others)
    return checkpoint(
        partial(type(unit).forward, unit),
        # A dense block goes on appending to the list that it passes.
        features.copy() if isinstance(features, list) else features,
        *others,
        use_reentrant=False,
        context_fn=lambda: (nullcontext(), _scratch_statistics(unit)),
    )


def recompute_in_backward(unit: nn.Module) -> None:
    """Keep only the unit's input. It is not wrapped, so that its weights keep their names."""
    unit.forward = partial(_forward, unit)
