"""Model-labelled masks for pictures that lack full labels.

Self-supervised transformer features change little between cameras and between day and night,
so a head fitted on one labelled camera carries over to others far better than the small network does.
"""

import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import timm
import torch
from timm.data.config import resolve_model_data_config
from torch import Tensor, nn
from torch.nn import functional

from seg_core.arrays import UNKNOWN, Mask, Pixels, Size, size_of
from seg_core.datasets.dataset import Sample
from seg_core.datasets.masks import mask_sample
from seg_core.datasets.taxonomy import Taxonomy
from seg_core.errors import SegError
from seg_core.files import staged_file
from seg_core.frames.codecs import encode_png
from seg_core.inference.sizes import fit_size
from seg_core.progress import track
from seg_core.recordings.images import by_stem, list_images, read_rgb
from seg_core.training.appearance import Appearance
from seg_core.training.classes import Classes, Labels
from seg_core.training.device import autocast, training_device
from seg_core.training.recipe import Recipe, Split, TaughtFolder, Teacher
from seg_core.training.sources import OpenSplit, Source

_SUBCELLS = 3  # The head predicts this many cells along each side of a patch.


class _FrozenEncoder:
    def __init__(self, settings: Teacher, native: Size) -> None:
        if not timm.is_model(settings.encoder) or not settings.encoder.startswith("vit_"):
            raise SegError(f"The teacher '{settings.encoder}' is not one of timm's vit_* models. Choose one.")
        network = timm.create_model(settings.encoder, pretrained=settings.pretrained, dynamic_img_size=True)
        statistics = resolve_model_data_config(network)
        self.mean, self.std = (np.array(statistics[key], np.float32) * 255 for key in ("mean", "std"))
        self.network: Any = network.eval().to(training_device())
        self.native = native

    @torch.no_grad()
    def __call__(self, rgb: Pixels) -> Tensor:
        size = fit_size(size_of(rgb), self.native, step=self.network.patch_embed.patch_size[0])
        image = torch.from_numpy((cv2.resize(rgb, size) - self.mean) / self.std).permute(2, 0, 1)[None]
        with autocast():
            layers = self.network.forward_intermediates(
                image.to(training_device()), indices=[-4, -1], norm=True, intermediates_only=True
            )
        return torch.cat(layers, dim=1).half()


def _fit_head(
    encoder: _FrozenEncoder, labelled: Source, labels: Labels, settings: Teacher, recipe: Recipe
) -> nn.Module:
    rng, change = np.random.default_rng(recipe.seed), Appearance(recipe.augmentation, labels)
    classes = len(labels.classes.universal)
    examples = []
    for index in track(np.linspace(0, len(labelled.samples) - 1, settings.examples).astype(int), "Teacher: features"):
        rgb, ids = change(*labelled.read(index), rng)
        ids[ids >= classes] = UNKNOWN  # The head learns from the labels that name one class.
        if rng.random() < 0.5:
            rgb, ids = cv2.flip(rgb, 1), cv2.flip(ids, 1)
        features = encoder(rgb)
        cells = (features.shape[3] * _SUBCELLS, features.shape[2] * _SUBCELLS)
        target = torch.from_numpy(cv2.resize(ids, cells, interpolation=cv2.INTER_NEAREST_EXACT))
        examples.append((features, target[None].long().to(features.device)))
    head = nn.Sequential(
        nn.Dropout2d(0.3),
        nn.Conv2d(examples[0][0].shape[1], 128, 1),
        nn.GELU(),
        nn.Conv2d(128, classes * _SUBCELLS**2, 3, padding=1, padding_mode="replicate"),
        nn.PixelShuffle(_SUBCELLS),
    ).to(training_device())
    optimizer = torch.optim.AdamW(head.parameters(), weight_decay=0.05)
    for step in track(range(settings.steps), "Teacher: head"):
        optimizer.param_groups[0]["lr"] = 1e-3 * (1 + math.cos(math.pi * step / settings.steps)) / 2
        optimizer.zero_grad()
        for index in rng.integers(len(examples), size=4):
            features, target = examples[index]
            with autocast():
                loss = functional.cross_entropy(head(features.float()), target, ignore_index=UNKNOWN, reduction="sum")
            (loss / target.numel()).backward()
        optimizer.step()
    return head.eval()


def _label(logits: Tensor, size: Size, permitted: Tensor | None, min_confidence: float) -> Mask:
    logits = functional.interpolate(logits.float().cpu(), size[::-1], mode="bilinear")[0]
    if permitted is not None:
        logits = logits.masked_fill(~permitted, -math.inf)
    confidence, ids = logits.softmax(0).max(0)
    return torch.where(confidence >= min_confidence, ids, UNKNOWN).byte().numpy()


def _permitted_classes(folder: TaughtFolder, classes: Classes) -> Tensor:
    """C x 256: whether a class may stand where the coarse mask has an id."""
    table = torch.ones(len(classes.universal), 256, dtype=torch.bool)
    for coarse_id, names in folder.allowed.items():
        table[:, coarse_id] = False
        table[classes.channels(names), coarse_id] = True
    return table


def teach(recipe: Recipe, labelled: Source, labels: Labels, data_root: Path, output: Path) -> list[OpenSplit]:
    """Each of the teacher's folders, labelled. Masks that `output` holds already are kept."""
    if recipe.teacher is None:
        return []
    universal = Taxonomy.from_names(labels.classes.universal)
    taught: list[OpenSplit] = []
    missing: list[tuple[Sample, Path | None, Tensor]] = []
    for index, folder in enumerate(recipe.teacher.folders):
        named, table = by_stem(list_images(data_root / folder.images)), _permitted_classes(folder, labels.classes)
        samples = [mask_sample(named[stem], output / str(index) / f"{stem}.png", len(table)) for stem in named]
        taught.append(OpenSplit(Split(root=folder.images, split="all"), universal, samples))
        coarse_masks = by_stem(list_images(data_root / folder.labels)) if folder.labels else {}
        for sample in samples:
            coarse = coarse_masks.get(sample.image.stem)
            if folder.labels and not coarse:
                wanted = data_root / folder.labels / sample.label.name
                raise SegError(f"{sample.image} has no label. Add {wanted}, or remove the picture.")
            missing += [] if sample.label.exists() else [(sample, coarse, table)]
    if missing:
        torch.manual_seed(recipe.seed)
        encoder = _FrozenEncoder(recipe.teacher, recipe.network.size)
        head = _fit_head(encoder, labelled, labels, recipe.teacher, recipe)
        for sample, coarse, table in track(missing, "Teacher: masks"):
            if coarse:
                rgb, coarse_ids = mask_sample(sample.image, coarse, UNKNOWN).read()
                permitted = table[:, torch.from_numpy(coarse_ids).long()]
            else:
                rgb, permitted = read_rgb(sample.image), None
            with torch.no_grad():
                mask = _label(head(encoder(rgb).float()), size_of(rgb), permitted, recipe.teacher.min_confidence)
            with staged_file(sample.label) as path:
                path.write_bytes(encode_png(mask))
    return taught
