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
from seg_core.datasets.camvid import Sample, pair_folders
from seg_core.datasets.taxonomy import CAMVID
from seg_core.errors import SegError
from seg_core.files import staged_file
from seg_core.frames.codecs import encode_png
from seg_core.inference.sizes import fit_size
from seg_core.progress import track
from seg_core.recordings.images import by_stem, list_images, read_rgb
from seg_core.training.appearance import change_appearance
from seg_core.training.device import autocast, training_device
from seg_core.training.recipe import Recipe, TaughtFolder, Teacher

_CLASSES = len(CAMVID.names)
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


def _fit_head(encoder: _FrozenEncoder, labelled: list[Sample], settings: Teacher, recipe: Recipe) -> nn.Module:
    rng = np.random.default_rng(recipe.seed)
    examples = []
    for index in track(np.linspace(0, len(labelled) - 1, settings.examples).astype(int), "Teacher: features"):
        rgb, ids = labelled[index].read()
        rgb, ids = change_appearance(rgb, ids, recipe.augmentation, rng)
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
        nn.Conv2d(128, _CLASSES * _SUBCELLS**2, 3, padding=1, padding_mode="replicate"),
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


def _permitted_classes(folder: TaughtFolder) -> Tensor:
    """C x 256: whether a class may stand where the coarse mask has an id."""
    table = torch.ones(_CLASSES, 256, dtype=torch.bool)
    for coarse_id, names in folder.allowed.items():
        table[:, coarse_id] = False
        table[[CAMVID.id_of(name) for name in names], coarse_id] = True
    return table


def teach(recipe: Recipe, labelled: list[Sample], data_root: Path, output: Path) -> list[list[Sample]]:
    """The samples of each of the teacher's folders. Masks that `output` holds already are kept."""
    if recipe.teacher is None:
        return []
    taught: list[list[Sample]] = []
    missing: list[tuple[Sample, Sample | None, Tensor]] = []
    for index, folder in enumerate(recipe.teacher.folders):
        images, table = data_root / folder.images, _permitted_classes(folder)
        coarse = {s.image: s for s in pair_folders(images, data_root / folder.labels)} if folder.labels else {}
        named = by_stem(list_images(images))
        taught.append([Sample(path, output / str(index) / f"{stem}.png") for stem, path in named.items()])
        missing += [(sample, coarse.get(sample.image), table) for sample in taught[-1] if not sample.label.exists()]
    if missing:
        torch.manual_seed(recipe.seed)
        encoder = _FrozenEncoder(recipe.teacher, recipe.network.size)
        head = _fit_head(encoder, labelled, recipe.teacher, recipe)
        for sample, coarse_sample, table in track(missing, "Teacher: masks"):
            if coarse_sample:
                rgb, coarse_ids = coarse_sample.read_unchanged()
                permitted = table[:, torch.from_numpy(coarse_ids).long()]
            else:
                rgb, permitted = read_rgb(sample.image), None
            with torch.no_grad():
                mask = _label(head(encoder(rgb).float()), size_of(rgb), permitted, recipe.teacher.min_confidence)
            with staged_file(sample.label) as path:
                path.write_bytes(encode_png(mask))
    return taught
