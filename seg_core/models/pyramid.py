"""Pyramidal fusion: one encoder reads the picture at several resolutions, and the decoder sums what it finds."""

import copy
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from seg_core.models.encoders import RESNET_UNITS, TAP_STRIDES, tap_shapes
from seg_core.models.ladder import Upsampling
from seg_core.models.swiftnet import SwiftNet, classifier, convolution, resize_like
from seg_core.models.variant import DEFAULT_LEVELS, Variant

BICUBIC_MIDWAY = (-3 / 32, 19 / 32, 19 / 32, -3 / 32)


def _copy_with_own_norms(encoder: nn.Module) -> nn.Module:
    """Every level has its own modules, around the same weights, so that no module has to know the current level."""
    shared: list[object] = []
    for module in encoder.modules():
        if not isinstance(module, nn.BatchNorm2d):
            shared += module.parameters(recurse=False)
        # The published parameter count has one BN for all levels in a ResNet's shortcut projections.
        if isinstance(module, RESNET_UNITS) and module.downsample is not None:
            shared += [layer for layer in module.downsample.modules() if isinstance(layer, nn.BatchNorm2d)]
    return copy.deepcopy(encoder, {id(part): part for part in shared})


def _repeated_names(network: nn.Module, prefix: str) -> Iterator[tuple[str, str]]:
    """Each further name of a shared tensor, with its first name."""
    first_names: dict[int, str] = {}
    for named in (network.named_parameters, network.named_buffers):
        for name, tensor in named(remove_duplicate=False):
            if first_names.setdefault(id(tensor), name) != name:
                yield prefix + name, prefix + first_names[id(tensor)]


def _store_shared_once(network: nn.Module, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    for repeated, _first in _repeated_names(network, prefix):
        del state[repeated]


def _restore_shared(network: nn.Module, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    for repeated, first in _repeated_names(network, prefix):
        if first in state:
            state.setdefault(repeated, state[first])


def _rounds_sizes_up(encoder: nn.Module) -> bool:
    # One more than a power of two stays odd under every halving that rounds up.
    side = 65
    found = [shape[-1] for shape in tap_shapes(encoder, side) or ()]
    return found == [side // stride + 1 for stride in TAP_STRIDES]


class Shrink(nn.Module):
    """Bicubic shrinking by an even factor, rounding the size up.

    Every sample falls midway between pixels, so it is one strided convolution. As a cubic Resize, it would fail in
    ONNX Runtime's INT8 layout.
    """

    kernel: Tensor

    def __init__(self, factor: int) -> None:
        super().__init__()
        self.factor = factor
        weights = functional.pad(torch.tensor(BICUBIC_MIDWAY), [factor // 2 - 1] * 2)
        self.register_buffer("kernel", torch.outer(weights, weights).repeat(3, 1, 1, 1))

    def forward(self, image: Tensor) -> Tensor:
        padded = functional.pad(image, [1, self.factor] * 2, mode="replicate")
        return functional.conv2d(padded, self.kernel, stride=self.factor, groups=3)


class Fusion(nn.Module):
    """The sum of the projections that land on one stride."""

    def __init__(self, sizes_agree: bool) -> None:
        super().__init__()
        self.sizes_agree = sizes_agree

    def forward(self, terms: list[Tensor]) -> Tensor:
        total, *others = terms
        for term in others:
            total = total + (term if self.sizes_agree else resize_like(term, total))
        return total


class Pyramid(SwiftNet):
    def __init__(self, encoder: str, num_classes: int, pretrained: bool, variant: Variant) -> None:
        super().__init__(encoder, pretrained, variant)
        levels = variant.levels or DEFAULT_LEVELS
        duplicate = _copy_with_own_norms if variant.shared_encoder else copy.deepcopy
        self.shrinks = nn.ModuleList(Shrink(1 << level) if level else nn.Identity() for level in range(levels))
        self.coarser_encoders = nn.ModuleList(duplicate(self.encoder) for _ in range(levels - 1))
        self.projections = nn.ModuleList(convolution(tap.channels, variant.decoder_width, 1) for tap in self.taps)
        self.strides = sorted({tap.stride << level for tap in self.taps for level in range(levels)}, reverse=True)
        sizes_agree = _rounds_sizes_up(self.encoder)
        self.fusions = nn.ModuleList(Fusion(sizes_agree) for _ in self.strides)
        self.ladder = nn.ModuleList(Upsampling(nn.Identity(), variant) for _ in self.strides[1:])
        self.head = classifier(variant, num_classes)
        # safetensors refuses a tensor under two names, and an average over the state would update it twice.
        self.register_state_dict_post_hook(_store_shared_once)
        self.register_load_state_dict_pre_hook(_restore_shared)

    def encoders(self) -> list[nn.Module]:
        return [self.encoder, *self.coarser_encoders]

    def connections(self) -> dict[int, nn.Module]:
        return dict(zip(self.strides, self.fusions, strict=True))

    def forward(self, image: Tensor) -> Tensor:
        image = self.normalise(image)
        terms = defaultdict(list)
        for level, (shrink, encoder) in enumerate(zip(self.shrinks, self.encoders(), strict=True)):
            encoded = encoder(shrink(image))
            for tap, project in zip(self.taps, self.projections, strict=True):
                terms[tap.stride << level].append(project(encoded[tap.index]))
        features, *skips = (fuse(terms[stride]) for stride, fuse in self.connections().items())
        for step, skip in zip(self.ladder, skips, strict=True):
            features = step(features, skip)
        logits: Tensor = self.head(features)
        return logits
