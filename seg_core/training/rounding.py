"""Quantisation-aware training: the network computes with values rounded as in INT8, and learns in float."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from torch import Tensor, nn


def _round(values: Tensor, peak: Tensor) -> Tensor:
    """To 255 levels about zero. The gradient passes straight through."""
    step = peak.detach().float().clamp(min=1e-12) / 127
    return values + ((values.detach() / step).round() * step - values.detach()).to(values.dtype)


def _round_activations(values: Tensor) -> Tensor:
    # Each batch sets its own range, so there is no state to resume.
    return _round(values, values.abs().max())


def _round_convolution(layer: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    kernels = dict(layer.named_parameters())["weight"]
    # One range for each output channel, so folding a BN into the kernel changes nothing.
    # The attribute shadows the parameter, which stays registered as DDP knows it.
    vars(layer)["weight"] = _round(kernels, kernels.abs().amax((1, 2, 3), keepdim=True))
    return _round_activations(inputs[0])


@contextmanager
def rounded_like_int8(network: nn.Module) -> Iterator[None]:
    """Rounds what the export does: kernels, what they read, and what they give once their BN is folded in."""
    with ExitStack() as undo:
        for layer in list(network.modules()):
            if isinstance(layer, nn.Conv2d):
                undo.enter_context(layer.register_forward_pre_hook(_round_convolution))
                undo.callback(vars(layer).pop, "weight", None)
            elif isinstance(layer, nn.BatchNorm2d):
                undo.enter_context(layer.register_forward_hook(lambda _, __, output: _round_activations(output)))
        yield
