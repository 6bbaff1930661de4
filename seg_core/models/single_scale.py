"""Single-scale SwiftNet: an encoder, a context module and a light ladder decoder."""

from torch import Tensor, nn

from seg_core.models.context import create_context
from seg_core.models.ladder import Upsampling
from seg_core.models.swiftnet import SwiftNet, classifier, unit
from seg_core.models.variant import Variant


class SingleScale(SwiftNet):
    def __init__(self, encoder: str, num_classes: int, pretrained: bool, variant: Variant) -> None:
        super().__init__(encoder, pretrained, variant)
        deepest, *lateral = self.taps
        self.context = create_context(deepest.channels, variant)
        self.ladder = nn.ModuleList(
            Upsampling(unit(tap.channels, variant.decoder_width, 1) if variant.lateral else None, variant)
            for tap in lateral
        )
        self.head = classifier(variant, num_classes)

    def connections(self) -> dict[int, nn.Module]:
        modules = [self.context, *(step.project for step in self.ladder)]
        return {
            tap.stride: module for tap, module in zip(self.taps, modules, strict=True) if isinstance(module, nn.Module)
        }

    def forward(self, image: Tensor) -> Tensor:
        encoded = self.encoder(self.normalise(image))
        deepest, *lateral = (encoded[tap.index] for tap in self.taps)
        features = self.context(deepest)
        for step, tap in zip(self.ladder, lateral, strict=True):
            features = step(features, tap)
        logits: Tensor = self.head(features)
        return logits
