"""The networks, as PyTorch modules."""

from typing import TYPE_CHECKING, Any

from seg_core.errors import SegError
from seg_core.models.variant import PYRAMID_SUFFIX, Variant
from seg_core.settings import parse

if TYPE_CHECKING:
    from seg_core.models.swiftnet import SwiftNet

__all__ = ["SwiftNet", "Variant", "create"]

_SHORT_NAMES = {
    "rn18": "resnet18",
    "rn152": "resnet152",
    "dn161": "densenet161",
    "mnv2": "mobilenetv2_100",
    "mnv4s": "mobilenetv4_conv_small",
}


def create(
    name: str, num_classes: int, pretrained: bool = False, decoder_width: int = 128, **settings: Any
) -> "SwiftNet":
    """Build `swiftnet-<encoder>[-pyramid]`, with any of the settings of `Variant`.

    The encoder is rn18, rn152, dn161, mnv2, mnv4s or a timm name.
    """
    family, _, encoder = name.removesuffix(PYRAMID_SUFFIX).partition("-")
    if family != "swiftnet" or not encoder:
        raise SegError(
            f"There is no network '{name}'. Use swiftnet-<encoder> or swiftnet-<encoder>{PYRAMID_SUFFIX}, "
            f"where the encoder is {', '.join(_SHORT_NAMES)} or a timm name."
        )
    if num_classes < 1:
        raise SegError(f"A network needs at least one class, and num_classes is {num_classes}.")
    variant = parse(Variant, {"decoder_width": decoder_width, **settings}, name)
    variant.check_applies_to(name)

    from seg_core.models.pyramid import Pyramid
    from seg_core.models.single_scale import SingleScale

    kind = Pyramid if name.endswith(PYRAMID_SUFFIX) else SingleScale
    return kind(_SHORT_NAMES.get(encoder, encoder), num_classes, pretrained, variant)


def __getattr__(name: str) -> Any:
    # Imported on first use, so that reading a recipe does not wait for torch.
    if name == "SwiftNet":
        from seg_core.models.swiftnet import SwiftNet

        return SwiftNet
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
