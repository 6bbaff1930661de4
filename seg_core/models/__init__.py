"""The networks, as PyTorch modules."""

from seg_core.errors import SegError
from seg_core.models.swiftnet import SwiftNet

__all__ = ["SwiftNet", "create"]

_SHORT_NAMES = {"rn18": "resnet18", "mnv2": "mobilenetv2_100", "mnv4s": "mobilenetv4_conv_small"}


def create(name: str, num_classes: int, pretrained: bool = False, decoder_width: int = 128) -> SwiftNet:
    """Build `swiftnet-<encoder>`, where the encoder is rn18, mnv2, mnv4s or any timm name."""
    family, _, encoder = name.partition("-")
    if family != "swiftnet" or not encoder:
        raise SegError(f"There is no network '{name}'. Use swiftnet-rn18, swiftnet-mnv4s or swiftnet-<timm name>.")
    return SwiftNet(_SHORT_NAMES.get(encoder, encoder), num_classes, pretrained, decoder_width)
