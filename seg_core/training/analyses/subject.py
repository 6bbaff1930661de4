"""The trained network under analysis."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from seg_core.arrays import Mask, Pixels, Size, size_of
from seg_core.datasets.taxonomy import Taxonomy
from seg_core.evaluation.classes import SharedClasses
from seg_core.evaluation.matching import read_class_map
from seg_core.inference.decode import decode_mask
from seg_core.inference.sizes import fit_size, resize_frame
from seg_core.models import SwiftNet
from seg_core.training.checkpoint import find_checkpoint
from seg_core.training.classes import Classes
from seg_core.training.device import training_device
from seg_core.training.validation import collapse


@dataclass(frozen=True)
class Subject:
    name: str
    network: SwiftNet
    """In evaluation mode."""
    classes: Classes
    native_size: Size
    size: Size | None = None
    """The network's size, in place of one near the native size."""

    def as_input(self, rgb: Pixels) -> Tensor:
        scaled = resize_frame(rgb, self.size or fit_size(size_of(rgb), self.native_size))
        return torch.tensor(scaled, device=self.network.mean.device)[None].permute(0, 3, 1, 2).float()

    @torch.no_grad()
    def predict(self, image: Tensor, size: Size) -> Mask:
        """In the deployed classes."""
        logits = collapse(self.network(image), self.classes)[0]
        return decode_mask(logits.cpu().numpy(), size, bool(self.classes.void))[0]

    def share_classes(self, data: Taxonomy, class_map: Path | None) -> SharedClasses:
        mapped = read_class_map(class_map, self.classes.names, data.names) if class_map else {}
        return SharedClasses(self.classes.names, data, mapped)


def load_subject(model: str, size: Size | None) -> Subject:
    checkpoint = find_checkpoint(model)
    network = checkpoint.network().to(training_device())
    return Subject(checkpoint.recipe.name, network, checkpoint.classes, checkpoint.recipe.network.size, size)
