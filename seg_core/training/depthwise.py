"""Faster gradients for depthwise convolutions on the CPU.

For 5x5 or strided kernels, PyTorch falls back on one small matrix product per channel.
In MobileNetV4, that is a third of a training step.
"""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from seg_core.arrays import Floats
from seg_core.compiling import compiled


@compiled(fastmath=True)
def _kernel_gradient(features: Floats, upstream: Floats, side: int, stride: int) -> Floats:
    """Both arrays are N x H x W x C. The result is side x side x C."""
    batch, rows, columns, channels = upstream.shape
    gradient = np.zeros((side, side, channels), np.float32)
    for n in range(batch):
        for y in range(rows):
            for dy in range(side):
                for dx in range(side):
                    total, source_y = gradient[dy, dx], y * stride + dy - side // 2
                    for x in range(columns):
                        source_x = x * stride + dx - side // 2
                        if 0 <= source_y < features.shape[1] and 0 <= source_x < features.shape[2]:
                            seen, wanted = features[n, source_y, source_x], upstream[n, y, x]
                            for c in range(channels):
                                total[c] += seen[c] * wanted[c]
    return gradient


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, kernel: Tensor, stride: int) -> Tensor:
        ctx.save_for_backward(features, kernel)
        ctx.stride = stride
        return functional.conv2d(features, kernel, None, stride, kernel.shape[-1] // 2, groups=len(kernel))

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor, None]:
        features, kernel = ctx.saved_tensors
        side, spread = kernel.shape[-1], upstream
        if ctx.stride > 1:
            spread = torch.zeros_like(features, dtype=upstream.dtype)
            spread[..., :: ctx.stride, :: ctx.stride] = upstream
        to_features = functional.conv2d(spread, kernel.flip(2, 3).to(spread), padding=side // 2, groups=len(kernel))
        seen, wanted = (t.detach().permute(0, 2, 3, 1).float().contiguous().numpy() for t in (features, upstream))
        to_kernel = torch.from_numpy(_kernel_gradient(seen, wanted, side, ctx.stride))
        return to_features, to_kernel.permute(2, 0, 1)[:, None].contiguous(), None


def _convolve(layer: nn.Conv2d, features: Tensor) -> Tensor:
    result: Tensor = _Depthwise.apply(features, layer.weight, layer.stride[0])
    return result


def speed_up_depthwise(network: nn.Module) -> None:
    for layer in network.modules():
        if type(layer) is nn.Conv2d and layer.groups == layer.in_channels == layer.out_channels:
            side, stride = layer.kernel_size[0], layer.stride[0]
            found = (layer.kernel_size, layer.stride, layer.padding, layer.dilation, layer.padding_mode, layer.bias)
            if side % 2 and found == ((side,) * 2, (stride,) * 2, (side // 2,) * 2, (1, 1), "zeros", None):
                layer.forward = partial(_convolve, layer)  # type: ignore[method-assign]
