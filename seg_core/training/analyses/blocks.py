"""The time, the multiply-accumulates and the parameters of each part of a network, in plain PyTorch."""

import time
from collections import defaultdict
from contextlib import ExitStack
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from seg_core.arrays import Size
from seg_core.models import SwiftNet
from seg_core.models.encoders import encoder_blocks
from seg_core.progress import track
from seg_core.training.analyses.finding import Finding, new_plot
from seg_core.training.device import training_device

Parts = dict[str, list[nn.Module]]
COLUMNS = {"milliseconds": "time, ms", "gmac": "GMAC", "parameters": "parameters"}


def divide(network: SwiftNet) -> Parts:
    """In the order in which they run. A pyramid's block is that block at every level."""
    parts: Parts = defaultdict(list)
    children = dict(network.named_children())
    if "shrinks" in children:
        parts["shrinking"] += children["shrinks"].children()
    for encoder in network.encoders():
        for number, block in enumerate(encoder_blocks(encoder)):
            parts[f"block {number}" if number else "stem"] += block.values()
    if "context" in children:
        parts["context"].append(children["context"])
    else:
        parts["projections"] += [*children["projections"].children(), *children["fusions"].children()]
    for remaining, step in zip(reversed(range(len(network.ladder))), network.ladder, strict=True):
        parts[f"upsampling to 1/{network.variant.output_stride << remaining}"].append(step)
    return {**parts, "head": [network.head]}


@torch.no_grad()
def count_macs(network: SwiftNet, parts: Parts, image: Tensor) -> dict[str, int]:
    """Of convolutions and linear layers."""
    macs = dict.fromkeys(parts, 0)

    def add(part: str, layer: nn.Conv2d | nn.Linear, _: object, output: Tensor) -> None:
        macs[part] += output.numel() * layer.weight[0].numel()

    with ExitStack() as hooks:
        for part, modules in parts.items():
            for layer in nn.ModuleList(modules).modules():
                if isinstance(layer, nn.Conv2d | nn.Linear):
                    hooks.enter_context(layer.register_forward_hook(partial(add, part)))
        network(image)
    return macs


@torch.no_grad()
def _time_a_pass(network: SwiftNet, parts: Parts, image: Tensor) -> list[float]:
    """Milliseconds in each part, and last in the whole pass."""
    timed: Parts = {**parts, "whole": [network]}
    spent = dict.fromkeys(timed, 0.0)

    def read_clock(part: str, sign: int, *_: object) -> None:
        if image.is_cuda:
            torch.cuda.synchronize()
        spent[part] += sign * 1000 * time.perf_counter()

    with ExitStack() as hooks:
        for part, modules in timed.items():
            for module in modules:
                hooks.enter_context(module.register_forward_pre_hook(partial(read_clock, part, -1), prepend=True))
                hooks.enter_context(module.register_forward_hook(partial(read_clock, part, +1)))
        network(image)
    return list(spent.values())


def profile_blocks(name: str, network: SwiftNet, size: Size, passes: int) -> Finding:
    device, parts = training_device(), divide(network)
    network.eval().to(device)
    image = 255 * torch.rand(1, *size[::-1], 3, device=device).permute(0, 3, 1, 2)
    macs = count_macs(network, parts, image)  # Also the untimed first pass.
    timings = [_time_a_pass(network, parts, image) for _ in track(range(passes), "Timing")]
    *times, whole = np.median(timings, axis=0).tolist()
    rows = {
        part: (spent, macs[part] / 1e9, sum(tensor.numel() for tensor in nn.ModuleList(parts[part]).parameters()))
        for part, spent in zip(parts, times, strict=True)
    }
    total = whole, sum(macs.values()) / 1e9, sum(tensor.numel() for tensor in network.parameters())
    machine = torch.cuda.get_device_name() if image.is_cuda else f"CPU, threads: {torch.get_num_threads()}"
    heading = f"{name} at {size[0]}x{size[1]}, PyTorch float32 on {machine}"

    plot, panels = new_plot(heading, len(COLUMNS))
    for axes, label, values in zip(panels, COLUMNS.values(), zip(*rows.values(), strict=True), strict=True):
        axes.barh(list(rows), values)
        axes.set(xlabel=label)
        axes.invert_yaxis()
        axes.tick_params(labelleft=axes is panels[0])
    figures = {
        "parts": {part: dict(zip(COLUMNS, row, strict=True)) for part, row in rows.items()},
        "total": dict(zip(COLUMNS, total, strict=True)),
        "model": name,
        "size": f"{size[0]}x{size[1]}",
        "device": machine,
        "passes": passes,
    }
    lines = [heading, "", "{:20}{:>10}{:>10}{:>13}".format("part", *COLUMNS.values())]
    lines += ["{:20}{:10.2f}{:10.3f}{:13,}".format(part, *row) for part, row in {**rows, "whole pass": total}.items()]
    return Finding(figures, plot, "\n".join(lines))
