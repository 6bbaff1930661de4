"""timm's ImageNet classifiers as encoders, and the parts that they consist of."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import timm
import torch
from timm.models.densenet import DenseBlock
from timm.models.resnet import BasicBlock, Bottleneck
from torch import Tensor, nn
from torch.nn import functional

from seg_core.errors import SegError
from seg_core.models.checkpointing import recompute_in_backward
from seg_core.models.variant import Variant

TAP_STRIDES = (4, 8, 16, 32)
RESNET_UNITS = (BasicBlock, Bottleneck)


@dataclass(frozen=True)
class Tap:
    """The end of an encoder block."""

    stride: int
    channels: int
    index: int
    """In the list that the encoder returns."""
    module_name: str


def find_taps(encoder: nn.Module) -> list[Tap]:
    """Finest first."""
    info: Any = encoder.feature_info
    features = enumerate(zip(info.reduction(), info.channels(), info.module_name(), strict=True))
    by_stride = {stride: Tap(stride, channels, index, name) for index, (stride, channels, name) in features}
    return [by_stride[stride] for stride in TAP_STRIDES if stride in by_stride]


def _steps(container: nn.Module, prefix: str = "") -> Iterator[tuple[str, nn.Module]]:
    """The bare layers and the units, in the order in which they run."""
    for name, child in container.named_children():
        if isinstance(child, nn.Sequential | nn.ModuleDict | nn.ModuleList):
            yield from _steps(child, f"{prefix}{name}.")
        else:
            yield prefix + name, child


def _is_unit(step: nn.Module) -> bool:
    """A residual unit, a dense layer or the like, as opposed to one bare layer."""
    return any(isinstance(layer, nn.Conv2d | nn.Linear) for layer in step.modules() if layer is not step)


def encoder_blocks(encoder: nn.Module) -> list[dict[str, nn.Module]]:
    """The stem, then the four blocks that end at the taps; each holds its steps by name."""
    steps = list(_steps(encoder))
    # timm flattens some containers, which turns `features.block1` into `features_block1`.
    paths = [name.replace(".", "_") + "_" for name, _ in steps]
    ends = []
    for tap in find_taps(encoder):
        tapped = tap.module_name.replace(".", "_") + "_"
        found = [index for index, path in enumerate(paths) if path.startswith(tapped) or tapped.startswith(path)]
        if not found:
            raise SegError("This encoder cannot be divided into blocks. Choose a ResNet, a DenseNet or a MobileNet.")
        ends.append(found[-1] + 1)
    stem_end = next((index for index in range(1, ends[0]) if _is_unit(steps[index][1])), 1)
    return [dict(steps[start:end]) for start, end in zip([0, stem_end, *ends], [stem_end, *ends], strict=False)]


def tap_shapes(encoder: nn.Module, side: int) -> list[tuple[int, ...]] | None:
    """C x H x W at each tap for a square picture; None if the encoder refuses that size."""
    training = encoder.training
    try:
        with torch.no_grad():
            features = encoder.eval()(torch.zeros(1, 3, side, side))
    except (RuntimeError, AssertionError, ValueError):
        return None
    finally:
        encoder.train(training)
    return [tuple(features[tap.index].shape[1:]) for tap in find_taps(encoder)]


def _from_timm(name: str, pretrained: bool) -> nn.Module:
    # timm also takes hub addresses and folders here, which a checkpoint must not be able to name.
    if ":" in name or not timm.is_model(name):
        raise SegError(f"timm has no model '{name}'. Choose an encoder from timm.list_models().")
    try:
        encoder: nn.Module = timm.create_model(name, pretrained=pretrained, features_only=True)
    except (RuntimeError, OSError) as error:
        raise SegError(f"The encoder '{name}' cannot be loaded: {error}") from None
    if not pretrained:
        # timm starts a ResNet's residual branches at zero; the thesis starts every BN at one.
        for unit in encoder.modules():
            if isinstance(unit, RESNET_UNITS):
                nn.init.ones_(unit.get_parameter("bn2.weight" if isinstance(unit, BasicBlock) else "bn3.weight"))
    return encoder


def _check_usable(encoder: nn.Module, name: str) -> None:
    taps, side = find_taps(encoder), 64
    if len(taps) < len(TAP_STRIDES):
        raise SegError(f"'{name}' lacks features at strides {TAP_STRIDES}. Choose a convolutional encoder.")
    if [shape[0] for shape in tap_shapes(encoder, side) or ()] != [tap.channels for tap in taps]:
        raise SegError(f"'{name}' needs a fixed size or puts its channels last. Choose a convolutional encoder.")


def _rectify_input(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    return functional.relu(inputs[0])


def _tap_resnet_before_relu(encoder: nn.Module) -> None:
    """Move each block's last ReLU to the start of the next block."""
    for position, tap in enumerate(find_taps(encoder)):
        block: Any = encoder.get_submodule(tap.module_name)
        setattr(block[-1], "act2" if isinstance(block[-1], BasicBlock) else "act3", nn.Identity())
        if position:
            block[0].register_forward_pre_hook(_rectify_input)


def _place_taps(encoder: nn.Module, name: str, before_relu: bool) -> None:
    resnet = any(isinstance(unit, RESNET_UNITS) and type(unit.act1) is nn.ReLU for unit in encoder.modules())
    densenet = any(isinstance(block, DenseBlock) for block in encoder.modules())
    if not before_relu:
        if not (resnet or densenet):
            raise SegError(f"'taps' applies to ResNets and DenseNets, and '{name}' is neither. Remove it.")
    elif resnet:
        _tap_resnet_before_relu(encoder)
    elif densenet:
        encoder.features_norm5 = nn.Identity()


def create_encoder(name: str, pretrained: bool, variant: Variant) -> nn.Module:
    encoder = _from_timm(name, pretrained and variant.pretrained_blocks is None)
    _check_usable(encoder, name)
    _place_taps(encoder, name, variant.taps == "before_relu")
    if pretrained and variant.pretrained_blocks is not None:
        imagenet = _from_timm(name, pretrained=True)
        for block in encoder_blocks(encoder)[: 1 + variant.pretrained_blocks]:
            for path, step in block.items():
                if step.state_dict():
                    step.load_state_dict(imagenet.get_submodule(path).state_dict())
    if variant.checkpointing:
        units = [step for _, step in _steps(encoder) if _is_unit(step)]
        if not units:
            raise SegError(f"'checkpointing' recomputes whole units, and '{name}' has only bare layers. Remove it.")
        for unit in units:
            recompute_in_backward(unit)
    return encoder
