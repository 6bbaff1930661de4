"""Single-scale SwiftNet: an ImageNet encoder, spatial pyramid pooling and a light ladder decoder."""

from collections import OrderedDict
from typing import Any

import timm
import torch
from timm.data.config import resolve_model_data_config
from torch import Tensor, nn
from torch.nn import functional

from seg_core.errors import SegError

TAP_STRIDES = (4, 8, 16, 32)
POOLING_GRIDS = (8, 4, 2)


def unit(inputs: int, outputs: int, kernel: int, bias: bool = False) -> nn.Sequential:
    """BN, ReLU, convolution: the order of every unit outside the encoder."""
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=bias)
    if not bias:
        nn.init.kaiming_normal_(convolution.weight, mode="fan_out", nonlinearity="relu")
    return nn.Sequential(OrderedDict(norm=nn.BatchNorm2d(inputs), relu=nn.ReLU(), conv=convolution))


def resize_like(features: Tensor, target: Tensor) -> Tensor:
    return functional.interpolate(features, size=target.shape[-2:], mode="bilinear", align_corners=False)


def _averaging_matrix(length: int, cells: int, like: Tensor) -> Tensor:
    """cells x length. Each row averages the span that adaptive pooling gives that cell."""
    position = torch.arange(length, device=like.device)[None, :]
    cell = torch.arange(cells, device=like.device)[:, None]
    inside = ((position + 1) * cells > cell * length) & (position * cells < (cell + 1) * length)
    weights = inside.float()
    return (weights / weights.sum(1, keepdim=True)).to(like.dtype)


def pool_to_grid(features: Tensor, rows: int) -> Tensor:
    """Adaptive average pooling to near-square cells.

    ONNX has no such operator for a free input size, so it is written as two matrix products.
    """
    height, width = features.shape[-2:]
    # round(rows * width / height), and at least 1, in integer arithmetic that exports as it stands.
    columns = (2 * rows * width + height) // (2 * height)
    columns = columns + 1 // (columns + 1)
    return _averaging_matrix(height, rows, features) @ features @ _averaging_matrix(width, columns, features).T


class SpatialPyramidPooling(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        branch_width = width // len(POOLING_GRIDS)
        self.reduce = unit(inputs, width, 1)
        self.branches = nn.ModuleList(unit(width, branch_width, 1) for _ in POOLING_GRIDS)
        self.fuse = unit(width + branch_width * len(POOLING_GRIDS), width, 1)

    def forward(self, features: Tensor) -> Tensor:
        features = self.reduce(features)
        context = [
            resize_like(branch(pool_to_grid(features, rows)), features)
            for rows, branch in zip(POOLING_GRIDS, self.branches, strict=True)
        ]
        fused: Tensor = self.fuse(torch.cat([features, *context], dim=1))
        return fused


class Upsampling(nn.Module):
    def __init__(self, tap_channels: int, width: int) -> None:
        super().__init__()
        self.project = unit(tap_channels, width, 1)
        self.blend = unit(width, width, 3)

    def forward(self, coarse: Tensor, tap: Tensor) -> Tensor:
        skip = self.project(tap)
        blended: Tensor = self.blend(resize_like(coarse, skip) + skip)
        return blended


class SwiftNet(nn.Module):
    """Takes N x 3 x H x W RGB in 0..255; gives N x C logits at a quarter of that size."""

    mean: Tensor
    scale: Tensor

    def __init__(self, encoder: str, num_classes: int, pretrained: bool, decoder_width: int = 128) -> None:
        super().__init__()
        # timm also takes hub addresses and folders here, which a checkpoint must not be able to name.
        if ":" in encoder or not timm.is_model(encoder):
            raise SegError(f"timm has no model '{encoder}'. Choose an encoder from timm.list_models().")
        try:
            self.encoder = timm.create_model(encoder, pretrained=pretrained, features_only=True)
        except (RuntimeError, OSError) as error:
            raise SegError(f"The encoder '{encoder}' cannot be loaded: {error}") from None
        features: Any = self.encoder.feature_info
        by_stride = {stride: index for index, stride in enumerate(features.reduction())}
        if not set(TAP_STRIDES) <= set(by_stride):
            raise SegError(f"'{encoder}' lacks features at strides {TAP_STRIDES}. Choose a convolutional encoder.")
        self.taps = [by_stride[stride] for stride in reversed(TAP_STRIDES)]
        deepest, *lateral = (features.channels()[tap] for tap in self.taps)
        self.context = SpatialPyramidPooling(deepest, decoder_width)
        self.ladder = nn.ModuleList(Upsampling(channels, decoder_width) for channels in lateral)
        self.head = unit(decoder_width, num_classes, 1, bias=True)

        statistics = resolve_model_data_config(self.encoder)
        self.register_buffer("mean", 255 * torch.tensor(statistics["mean"]).view(1, 3, 1, 1))
        self.register_buffer("scale", 1 / (255 * torch.tensor(statistics["std"]).view(1, 3, 1, 1)))

    def forward(self, image: Tensor) -> Tensor:
        encoded = self.encoder((image - self.mean) * self.scale)
        deepest, *lateral = (encoded[tap] for tap in self.taps)
        features = self.context(deepest)
        for step, tap in zip(self.ladder, lateral, strict=True):
            features = step(features, tap)
        logits: Tensor = self.head(features)
        return logits
