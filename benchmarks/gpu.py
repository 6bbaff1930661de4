"""Frame to mask on an NVIDIA GPU, against PyTorch and plain TensorRT: python -m benchmarks.gpu FOOTAGE

The thesis's protocol: batch 1, and one untimed pass. Each timed pass copies a frame to the GPU, runs the network,
takes the argmax at full size, and ends with uint8 ids on the host.
"""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import torch
import typer
from onnx import TensorProto, helper

from benchmarks.footage import sample_frames
from benchmarks.peers import Pipeline
from seg_core import Segmenter
from seg_core.arrays import UNKNOWN, Mask, Pixels, Size
from seg_core.graphs.editing import Graph
from seg_core.graphs.model_file import OUTPUT, ModelFile
from seg_core.inference.sizes import parse_size
from seg_core.runners.base import Target
from seg_core.runners.tensorrt.runner import TensorRtRunner
from seg_core.training.checkpoint import find_checkpoint
from seg_core.training.validation import collapse

OURS, EAGER, PLAIN = "seg_ros (TensorRT)", "PyTorch eager", "TensorRT, argmax on the host"
GOALS = {EAGER: 3, PLAIN: 2}


def pytorch_pipeline(model: ModelFile, device: str) -> Pipeline:
    """With half-precision weights, channels last and tuned kernels: as fast as eager mode gets."""
    torch.backends.cudnn.benchmark = True
    checkpoint = find_checkpoint(str(model.path))
    network = checkpoint.network().to(device, torch.float16).to(memory_format=torch.channels_last)
    collapses = any(len(group) > 1 for group in checkpoint.classes.groups)

    @torch.inference_mode()
    def segment(rgb: Pixels) -> Mask:
        logits = network(torch.from_numpy(rgb).to(device)[None].permute(0, 3, 1, 2).half())
        logits = collapse(logits, checkpoint.classes) if collapses else logits
        scores = torch.nn.functional.interpolate(logits, rgb.shape[:2], mode="bilinear")
        return scores.argmax(1)[0].byte().cpu().numpy()

    return segment


def plain_tensorrt(model: ModelFile, size: Size, target: Target) -> TensorRtRunner:
    """Its logits have the frame's size, as in a conventional export. It keeps our uint8 input and pinned buffers."""
    proto = onnx.ModelProto()
    proto.CopyFrom(model.proto)
    graph, shape = Graph(proto), [1, model.info.channels, size[1], size[0]]
    graph.producer[OUTPUT].output[0] = "coarse"
    sizes = graph.store("full_size", np.array(shape, np.int64))
    proto.graph.node.append(helper.make_node("Resize", ["coarse", "", "", sizes], [OUTPUT], mode="linear"))
    proto.graph.output[0].CopyFrom(helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, shape))
    return TensorRtRunner(replace(model, proto=proto), size, target)


def milliseconds(pipeline: Pipeline, frames: list[Pixels], passes: int) -> float:
    pipeline(frames[0])
    started = time.perf_counter()
    for index in range(passes):
        pipeline(frames[index % len(frames)])
    return 1000 * (time.perf_counter() - started) / passes


def main(
    footage: Path, model: str = "street", size: str = "2048x1024", passes: int = 200, device: str = "cuda"
) -> None:
    """Everything runs in float16. The exit status is 1 if a goal is missed."""
    network_size = parse_size(size)
    frames = sample_frames(footage, network_size, 8)
    ours = Segmenter(model, network_size, "tensorrt", precision="float16", device=device)
    plain = plain_tensorrt(ours.model, network_size, Target("tensorrt", ours.device, "float16", ours.threads))
    pipelines: dict[str, Pipeline] = {
        OURS: lambda rgb: ours(rgb).mask,
        EAGER: pytorch_pipeline(ours.model, ours.device),
        PLAIN: lambda rgb: plain.pinned_logits(rgb).argmax(0).astype(np.uint8),
    }
    times = {name: milliseconds(pipeline, frames, passes) for name, pipeline in pipelines.items()}
    print("| pipeline | ms | fps | time relative to seg_ros | goal | pixels equal to ours |\n|---|--:|--:|--:|--:|--:|")
    mask = ours(frames[0]).mask
    for name, taken in times.items():
        equal = np.mean((pipelines[name](frames[0]) == mask)[mask != UNKNOWN])
        ratio, goal = taken / times[OURS], GOALS.get(name, "")
        print(f"| {name} | {taken:.2f} | {1000 / taken:.1f} | {ratio:.2f} | {goal} | {equal:.2%} |")
    copying = milliseconds(plain.pinned_logits, frames, passes)
    print(f"\nWithout its argmax, plain TensorRT takes {copying:.2f} ms, {copying / times[OURS]:.2f} times ours.")
    if any(times[name] < goal * times[OURS] for name, goal in GOALS.items()):
        raise typer.Exit(1)


if __name__ == "__main__":
    typer.run(main)
