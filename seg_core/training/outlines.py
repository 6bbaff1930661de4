"""Outlines of people and boxed objects, from a detector (DETR) and a promptable segmenter (SAM 2)."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import torch
import transformers

from seg_core.arrays import Floats, Mask, Pixels, size_of
from seg_core.errors import SegError
from seg_core.training.device import autocast, training_device

_DETECTOR, _SEGMENTER = "facebook/detr-resnet-50", "facebook/sam2.1-hiera-tiny"
_DETECTOR_SIDES = {"shortest_edge": 640, "longest_edge": 1066}
_SEGMENTER_SIDE = 512
"""Half of what it was trained at: four times as fast, and as fine as the network's own masks."""
_BOXES_AT_ONCE = 16


def _load(name: str, kind: Any, adjust: Callable[[Any], None] = lambda _: None, **sizes: Any) -> tuple[Any, Any]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        config = kind.config_class.from_pretrained(name)
        adjust(config)
        network = kind.from_pretrained(name, config=config, use_safetensors=True)
        return transformers.AutoImageProcessor.from_pretrained(name, **sizes), network.eval().to(training_device())
    except OSError as error:
        raise SegError(f"{name} cannot be downloaded: {error}") from None


def _shrink_segmenter(config: Any) -> None:
    config.prompt_encoder_config.image_size = _SEGMENTER_SIDE
    config.vision_config.backbone_feature_sizes = [[_SEGMENTER_SIDE // stride] * 2 for stride in (4, 8, 16)]


class Outliner:
    """Each model is loaded when it is first needed."""

    @cached_property
    def _detector(self) -> tuple[Any, Any]:
        return _load(_DETECTOR, transformers.DetrForObjectDetection, size=_DETECTOR_SIDES)

    @cached_property
    def _segmenter(self) -> tuple[Any, Any]:
        size = {"height": _SEGMENTER_SIDE, "width": _SEGMENTER_SIDE}
        return _load(_SEGMENTER, transformers.Sam2Model, _shrink_segmenter, size=size)

    @torch.no_grad()
    def find_people(self, rgb: Pixels, min_score: float) -> tuple[Floats, Floats]:
        """Boxes (left, top, right, bottom) and their scores."""
        processor, network = self._detector
        inputs = processor(images=rgb, return_tensors="pt").to(training_device())
        with autocast():
            outputs = network(inputs.pixel_values.contiguous(memory_format=torch.channels_last))
        outputs.logits, outputs.pred_boxes = outputs.logits.float(), outputs.pred_boxes.float()
        (found,) = processor.post_process_object_detection(outputs, min_score, [rgb.shape[:2]])
        people = found["labels"] == network.config.label2id["person"]
        return found["boxes"][people].cpu().numpy(), found["scores"][people].cpu().numpy()

    @torch.no_grad()
    def outline(self, rgb: Pixels, boxes: Floats) -> list[Mask]:
        """For each box, the pixels of the object in it."""
        if not len(boxes):
            return []
        processor, network = self._segmenter
        inputs = processor(images=rgb, return_tensors="pt")
        prompts = torch.tensor(boxes * _SEGMENTER_SIDE / np.tile(size_of(rgb), 2), dtype=torch.float32)[None]
        masks: list[Mask] = []
        with autocast():
            embeddings = network.get_image_embeddings(inputs.pixel_values.to(training_device()))
            for some in prompts.to(training_device()).split(_BOXES_AT_ONCE, dim=1):
                logits = network(image_embeddings=embeddings, input_boxes=some, multimask_output=False).pred_masks
                (full_size,) = processor.post_process_masks(logits.float().cpu(), inputs.original_sizes)
                masks += list(full_size[:, 0].numpy())
        return masks
