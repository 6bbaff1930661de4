"""What every SwiftNet shares: its input and output, and the operations that its decoder is made of."""

from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Iterator

import torch
from timm.data.config import resolve_model_data_config
from torch import Tensor, nn
from torch.nn import functional

from seg_core.models.encoders import create_encoder, encoder_blocks, find_taps
from seg_core.models.variant import Variant


def convolution(inputs: int, outputs: int, kernel: int, groups: int = 1, dilation: int = 1) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, kernel, 1, dilation * (kernel // 2), dilation, groups, bias=False)
    nn.init.kaiming_normal_(layer.weight, mode="fan_out", nonlinearity="relu")
    return layer


def preactivated(inputs: int, layer: nn.Module) -> nn.Sequential:
    """BN, ReLU, convolution: the order of every unit outside the encoder."""
    return nn.Sequential(OrderedDict(norm=nn.BatchNorm2d(inputs), relu=nn.ReLU(), conv=layer))


def unit(inputs: int, outputs: int, kernel: int, dilation: int = 1) -> nn.Sequential:
    return preactivated(inputs, convolution(inputs, outputs, kernel, dilation=dilation))


def classifier(variant: Variant, num_classes: int) -> nn.Sequential:
    width, kernel = variant.decoder_width, variant.head_kernel
    return preactivated(width, nn.Conv2d(width, num_classes, kernel, padding=kernel // 2))


def resize_like(features: Tensor, target: Tensor) -> Tensor:
    return functional.interpolate(features, size=target.shape[-2:], mode="bilinear", align_corners=False)


def _averaging_matrix(length: int, cells: int, like: Tensor) -> Tensor:
    """cells x length. Each row averages the span that adaptive pooling gives that cell."""
    position = torch.arange(length, device=like.device)[None, :]
    cell = torch.arange(cells, device=like.device)[:, None]
    inside = ((position + 1) * cells > cell * length) & (position * cells < (cell + 1) * length)
    weights = inside.float()
    return (weights / weights.sum(1, keepdim=True)).to(like.dtype)


def pool_to_grid(features: Tensor, rows: int, columns: int | None = None) -> Tensor:
    """Adaptive average pooling; to near-square cells, unless `columns` is given.

    ONNX has no such operator for a free input size, so it is written as two matrix products.
    """
    height, width = features.shape[-2:]
    if columns is None:
        # round(rows * width / height), and at least 1, in integer arithmetic that exports as it stands.
        columns = (2 * rows * width + height) // (2 * height)
        columns = columns + 1 // (columns + 1)
    return _averaging_matrix(height, rows, features) @ features @ _averaging_matrix(width, columns, features).T


class SwiftNet(nn.Module, ABC):
    """Takes N x 3 x H x W RGB in 0..255; gives N x C logits, smaller by the variant's output stride."""

    mean: Tensor
    scale: Tensor
    ladder: nn.ModuleList
    head: nn.Sequential

    def __init__(self, encoder: str, pretrained: bool, variant: Variant) -> None:
        super().__init__()
        self.variant = variant
        self.encoder = create_encoder(encoder, pretrained, variant)
        self.taps = [tap for tap in reversed(find_taps(self.encoder)) if tap.stride >= variant.output_stride]
        statistics = resolve_model_data_config(self.encoder)
        self.register_buffer("mean", 255 * torch.tensor(statistics["mean"]).view(1, 3, 1, 1))
        self.register_buffer("scale", 1 / (255 * torch.tensor(statistics["std"]).view(1, 3, 1, 1)))

    def normalise(self, image: Tensor) -> Tensor:
        return (image - self.mean) * self.scale

    def encoders(self) -> list[nn.Module]:
        """One for each level, from the full resolution down."""
        return [self.encoder]

    @abstractmethod
    def connections(self) -> dict[int, nn.Module]:
        """By stride, coarsest first: the modules whose outputs are all that the decoder reads."""

    def encoder_parameters(self) -> list[nn.Parameter]:
        """Those that ImageNet weights go into, and that therefore learn more slowly. In `parameters()` order."""
        chosen = {id(parameter) for module in self._pretrained_modules() for parameter in module.parameters()}
        return [parameter for parameter in self.parameters() if id(parameter) in chosen]

    def _pretrained_modules(self) -> Iterator[nn.Module]:
        for encoder in self.encoders():
            if self.variant.pretrained_blocks is None:
                yield encoder
            else:
                for block in encoder_blocks(encoder)[: 1 + self.variant.pretrained_blocks]:
                    yield from block.values()
