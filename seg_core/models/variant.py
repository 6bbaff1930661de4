"""The architectural settings of a SwiftNet, and which networks each applies to."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from seg_core.errors import SegError
from seg_core.settings import Settings

PYRAMID_SUFFIX = "-pyramid"
DEFAULT_LEVELS = 3
BLEND_GROUPS = 8

Blend = Literal["3x3", "grouped", "separable", "inverted_residual", "1x1"]

_PYRAMID_ONLY = ("levels", "shared_encoder")
_SINGLE_SCALE_ONLY = ("context", "context_momentum", "lateral")


class Variant(Settings):
    """The defaults are the thesis's. None means "not set", which a stored recipe must be able to say."""

    decoder_width: Annotated[int, Field(ge=3, le=1024)] = 128
    output_stride: Literal[4, 8] = 4
    """The logits are this many times smaller than the picture."""
    blend: Blend = "3x3"
    """The convolution that follows each upsampling."""
    head_kernel: Literal[1, 3] = 1
    taps: Literal["before_relu", "after_relu"] = "before_relu"
    """Where the decoder reads a ResNet or a DenseNet. Other encoders offer no choice."""
    checkpointing: bool = False
    """Recompute each encoder unit in the backward pass: less memory, more time, the same result."""
    pretrained_blocks: Annotated[int, Field(ge=0, le=4)] | None = None
    """Only the stem and this many of the four encoder blocks take ImageNet weights. Not set: all do."""

    context: Literal["spp", "ppm", "aspp"] | None = None
    """Single scale: the module between encoder and decoder. Not set: spp."""
    context_momentum: Annotated[float, Field(gt=0, le=1)] | None = None
    """Single scale: the BN momentum in that module. Not set: 0.1. Runs as long as the thesis's use 0.005."""
    lateral: bool = True
    """Single scale: whether the decoder reads the earlier encoder blocks too."""

    levels: Annotated[int, Field(ge=1, le=4)] | None = None
    """Pyramid: how many resolutions the encoder sees. Not set: 3."""
    shared_encoder: bool = True
    """Pyramid: whether the levels share their convolutions."""

    @model_validator(mode="after")
    def _check_groups(self) -> "Variant":
        if self.blend == "grouped" and self.decoder_width % BLEND_GROUPS:
            raise ValueError(f"the grouped blend needs a decoder_width that is a multiple of {BLEND_GROUPS}")
        return self

    def check_applies_to(self, name: str) -> None:
        pyramid = name.endswith(PYRAMID_SUFFIX)
        other = name.removesuffix(PYRAMID_SUFFIX) if pyramid else name + PYRAMID_SUFFIX
        for setting in _SINGLE_SCALE_ONLY if pyramid else _PYRAMID_ONLY:
            if getattr(self, setting) != Variant.model_fields[setting].default:
                raise SegError(f"'{setting}' does not apply to {name}. Remove it, or use {other}.")
