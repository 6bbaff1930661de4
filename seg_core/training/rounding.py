"""Quantisation-aware training: the network computes with values rounded as in INT8, and learns in float."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from torch import Tensor, nn
from torch.nn.utils import parametrize


def _round(values: Tensor, peak: Tensor) -> Tensor:
    """To 255 levels about zero. The gradient passes straight through."""
    step = peak.detach().float().clamp(min=1e-12) / 127
    return values + ((values.detach() / step).round() * step - values.detach()).to(values.dtype)


def _round_activations(values: Tensor) -> Tensor:
    # Each batch sets its own range, so there is no state to resume.
    return _round(values, values.abs().max())


class _RoundedKernels(nn.Module):
    def forward(self, kernels: Tensor) -> Tensor:
        """One range for each output channel, so folding a BN into the kernel changes nothing."""
        return _round(kernels, kernels.abs().amax((1, 2, 3), keepdim=True))


@contextmanager
def rounded_like_int8(network: nn.Module) -> Iterator[None]:
    """Rounds what the export does: kernels, what they read, and what they give once their BN is folded in."""
    with ExitStack() as undo:
        for layer in list(network.modules()):
            if isinstance(layer, nn.Conv2d):
                parametrize.register_parametrization(layer, "weight", _RoundedKernels(), unsafe=True)
                undo.callback(parametrize.remove_parametrizations, layer, "weight", leave_parametrized=False)
                undo.enter_context(layer.register_forward_pre_hook(lambda _, inputs: _round_activations(inputs[0])))
            elif isinstance(layer, nn.BatchNorm2d):
                undo.enter_context(layer.register_forward_hook(lambda _, __, output: _round_activations(output)))
        yield
