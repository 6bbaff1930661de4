"""The decoder's upsampling step, and the convolutions that it can blend with."""

from torch import Tensor, nn

from seg_core.models.swiftnet import convolution, preactivated, resize_like
from seg_core.models.variant import BLEND_GROUPS, Blend, Variant

EXPANSION = 2


class InvertedResidual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        inner = EXPANSION * width
        self.branch = nn.Sequential(
            *(convolution(width, inner, 1), nn.BatchNorm2d(inner), nn.ReLU6()),
            *(convolution(inner, inner, 3, groups=inner), nn.BatchNorm2d(inner), nn.ReLU6()),
            convolution(inner, width, 1),
        )

    def forward(self, features: Tensor) -> Tensor:
        residual: Tensor = self.branch(features)
        return features + residual


def _blend_layer(kind: Blend, width: int) -> nn.Module:
    match kind:
        case "3x3":
            return convolution(width, width, 3)
        case "grouped":
            return convolution(width, width, 3, groups=BLEND_GROUPS)
        case "separable":
            return nn.Sequential(convolution(width, width, 3, groups=width), convolution(width, width, 1))
        case "inverted_residual":
            return InvertedResidual(width)
        case "1x1":
            return convolution(width, width, 1)


class Upsampling(nn.Module):
    def __init__(self, project: nn.Module | None, variant: Variant) -> None:
        """`project` brings the encoder's features to the decoder's width. Without it, they only give the size."""
        super().__init__()
        self.project = project
        self.blend = preactivated(variant.decoder_width, _blend_layer(variant.blend, variant.decoder_width))

    def forward(self, coarse: Tensor, tap: Tensor) -> Tensor:
        if self.project is None:
            features = resize_like(coarse, tap)
        else:
            skip = self.project(tap)
            features = resize_like(coarse, skip) + skip
        blended: Tensor = self.blend(features)
        return blended
