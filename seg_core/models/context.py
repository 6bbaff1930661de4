"""The modules that widen a single-scale network's view: SPP, PPM and ASPP."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from seg_core.models.swiftnet import pool_to_grid, resize_like, unit
from seg_core.models.variant import Variant

Grid = tuple[int, int | None]
"""Rows and columns. Without columns, the cells are near square."""

SPP_GRIDS = ((8, None), (4, None), (2, None))
PPM_GRIDS = ((1, 1), (2, 2), (3, 3), (6, 6))
ASPP_DILATIONS = (3, 6, 9)


class PyramidPooling(nn.Module):
    def __init__(self, inputs: int, inner: int, outputs: int, grids: Sequence[Grid]) -> None:
        super().__init__()
        self.grids = grids
        branch_width = inner // len(grids)
        self.reduce = unit(inputs, inner, 1)
        self.branches = nn.ModuleList(unit(inner, branch_width, 1) for _ in grids)
        self.fuse = unit(inner + branch_width * len(grids), outputs, 1)

    def forward(self, features: Tensor) -> Tensor:
        features = self.reduce(features)
        context = [
            resize_like(branch(pool_to_grid(features, *grid)), features)
            for grid, branch in zip(self.grids, self.branches, strict=True)
        ]
        fused: Tensor = self.fuse(torch.cat([features, *context], dim=1))
        return fused


class AtrousPyramid(nn.Module):
    def __init__(self, inputs: int, inner: int, outputs: int) -> None:
        super().__init__()
        self.reduce = unit(inputs, inner, 1)
        dilated = [unit(inner, inner, 3, dilation) for dilation in ASPP_DILATIONS]
        self.branches = nn.ModuleList([unit(inner, inner, 1), *dilated])
        self.whole_picture = unit(inner, inner, 1)
        self.fuse = unit(inner * (len(self.branches) + 1), outputs, 1)

    def forward(self, features: Tensor) -> Tensor:
        features = self.reduce(features)
        whole = resize_like(self.whole_picture(pool_to_grid(features, 1, 1)), features)
        fused: Tensor = self.fuse(torch.cat([*(branch(features) for branch in self.branches), whole], dim=1))
        return fused


def create_context(inputs: int, variant: Variant) -> nn.Module:
    width = variant.decoder_width
    context: nn.Module
    if variant.context == "aspp":
        context = AtrousPyramid(inputs, 2 * width, width)
    elif variant.context == "ppm":
        context = PyramidPooling(inputs, 2 * width, width, PPM_GRIDS)
    else:
        context = PyramidPooling(inputs, width, width, SPP_GRIDS)
    if variant.context_momentum is not None:
        for layer in context.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.momentum = variant.context_momentum
    return context
