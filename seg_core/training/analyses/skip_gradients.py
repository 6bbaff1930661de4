"""How much of the loss gradient returns to the encoder through each connection from it to the decoder."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from seg_core.arrays import UNKNOWN
from seg_core.models import SwiftNet
from seg_core.progress import track
from seg_core.training.analyses.finding import Finding, new_plot
from seg_core.training.analyses.frames import Frames
from seg_core.training.analyses.subject import Subject
from seg_core.training.classes import Labels
from seg_core.training.losses import SegmentationLoss
from seg_core.training.recipe import Loss

TARGETS = {"image": "with respect to the image", "first_convolution": "with respect to the first convolution"}


def _first_kernels(network: SwiftNet) -> list[Tensor]:
    """One, unless each level has an encoder of its own."""
    layers = (next(m for m in encoder.modules() if isinstance(m, nn.Conv2d)) for encoder in network.encoders())
    return list(dict.fromkeys(layer.weight for layer in layers))


def gradients_by_connection(
    network: SwiftNet, image: Tensor, loss: Callable[[Tensor], Tensor]
) -> dict[int, tuple[Tensor, Tensor]]:
    """By stride: the gradients of the image and of the first kernel, were all other connections detached."""
    image, kernels, connections = image.detach().requires_grad_(), _first_kernels(network), network.connections()
    carried: dict[nn.Module, Tensor] = {}
    with ExitStack() as hooks:
        for module in connections.values():
            hooks.enter_context(module.register_forward_hook(lambda module, _, out: carried.update({module: out})))
        value = loss(network(image))
    outputs = [carried[module] for module in connections.values()]
    gradients = {}
    for stride, output, upstream in zip(connections, outputs, torch.autograd.grad(value, outputs), strict=True):
        to_image, *to_kernels = torch.autograd.grad(
            output, [image, *kernels], upstream, retain_graph=True, materialize_grads=True
        )
        gradients[stride] = to_image, torch.cat(to_kernels)
    return gradients


def skip_gradients(subject: Subject, frames: Frames, class_map: Path | None) -> Finding:
    shared, labels = subject.share_classes(frames.dataset.classes, class_map), Labels(subject.classes)
    matches = {name: entry.model_classes for entry in shared.entries for name in entry.data_classes}
    translation = labels.translation(subject.classes.channels(matches[name]) for name in frames.dataset.classes.names)
    device = subject.network.mean.device
    criterion = SegmentationLoss(Loss(kind="cross_entropy"), torch.from_numpy(labels.members()).to(device))
    norms = []
    for sample in track(frames.samples, "Differentiating"):
        rgb, truth = sample.read()
        ids = torch.from_numpy(cv2.LUT(truth, translation))[None].to(device)
        if (labelled := ids != UNKNOWN).any():
            loss = partial(criterion, ids=ids, weights=labelled)
            gradients = gradients_by_connection(subject.network, subject.as_input(rgb), loss)
            norms.append([[float(part.norm()) for part in gradients[stride]] for stride in sorted(gradients)])
    if not norms:
        raise frames.nothing_labelled()
    strides, means = sorted(subject.network.connections()), np.mean(norms, axis=0)

    plot, panels = new_plot(f"Loss gradient through each connection of {subject.name} ({frames})", len(TARGETS))
    for axes, title, values in zip(panels, TARGETS.values(), means.T, strict=True):
        axes.bar(list(map(str, strides)), values)
        axes.set(title=title, xlabel="stride of the connection", ylabel="mean L2 norm")
    figures = {"strides": strides, **dict(zip(TARGETS, means.T.tolist(), strict=True))}
    rows = (f"{stride:6}  {image:9.3g}  {kernel:17.3g}" for stride, (image, kernel) in zip(strides, means, strict=True))
    summary = "\n".join(["stride      image  first convolution", *rows])
    return Finding({**figures, "model": subject.name, **frames.figures()}, plot, summary)
