"""Frame in memory to full-size mask, against the peers: python -m benchmarks.frame_to_mask FOOTAGE"""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import typer

from benchmarks import peers
from benchmarks.footage import sample_frames
from seg_core import Segmenter
from seg_core.arrays import Pixels
from seg_core.inference.sizes import parse_size, resize_frame
from seg_core.runners.base import Runner

Contenders = dict[str, Callable[[Pixels], object]]

OURS, BARE = "seg_ros (OpenVINO INT8)", "our bare network call"
FRAME_SIZES = [(320, 240), (640, 480), (960, 540), (1280, 720), (1920, 1080), (3840, 2160)]


def median_times(contenders: Contenders, frames: list[Pixels], rounds: int) -> dict[str, float]:
    """Milliseconds. Contenders take short turns, so that a change in the machine's speed hits them all."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for index, rgb in enumerate(frames):
            for name, contender in contenders.items():
                # Untimed, on other frames: each starts with its own weights cached and its own threads awake.
                for earlier in (2, 1):
                    contender(frames[(index - earlier) % len(frames)])
                started = time.perf_counter()
                contender(rgb)
                times[name].append(1000 * (time.perf_counter() - started))
    return {name: statistics.median(values) for name, values in times.items()}


def resize_and_network(runner: Runner) -> Callable[[Pixels], object]:
    return lambda rgb: runner.logits(resize_frame(rgb, runner.size))


def against_peers(footage: Path, model: str, size: tuple[int, int], threads: int, rounds: int) -> None:
    frames = sample_frames(footage, size, 12)
    ours, on_ort = (Segmenter(model, size, backend, threads) for backend in ("openvino", "onnxruntime"))
    pipelines: dict[str, peers.Pipeline] = {
        OURS: lambda rgb: ours(rgb).mask,
        "seg_ros (ONNX Runtime INT8)": lambda rgb: on_ort(rgb).mask,
        "OpenVINO INT8 + NumPy": peers.openvino_pipeline(ours.model, size, threads, int8=True),
        "OpenVINO float32 + NumPy": peers.openvino_pipeline(ours.model, size, threads, int8=False),
        "ONNX Runtime float32 + NumPy": peers.onnxruntime_pipeline(ours.model, size, threads),
        "PyTorch eager": peers.pytorch_pipeline(ours.model, threads),
    }
    others: Contenders = {
        BARE: ours.runner_for(size).logits,
        "seg_ros with confidence": lambda rgb: ours(rgb).confidence,
    }
    times = median_times({**others, **pipelines}, frames, rounds)
    print("| pipeline | ms | time relative to seg_ros | pixels equal to ours |\n|---|--:|--:|--:|")
    for name, milliseconds in times.items():
        equal = [np.mean(pipelines[name](rgb) == ours(rgb).mask) for rgb in frames if name in pipelines]
        agreement = f"{np.mean(equal):.1%}" if equal else ""
        print(f"| {name} | {milliseconds:.2f} | {milliseconds / times[OURS]:.2f} | {agreement} |")
    print(f"\nseg_ros takes {times[OURS] / times[BARE]:.3f} times its bare network call.\n")


def by_frame_size(footage: Path, model: str, threads: int, rounds: int) -> None:
    segmenter = Segmenter(model, threads=threads)
    print("| frame | network | ms | resize + network, ms | ratio |\n|---|---|--:|--:|--:|")
    for size in FRAME_SIZES:
        runner = segmenter.runner_for(size)
        contenders: Contenders = {OURS: segmenter, BARE: resize_and_network(runner)}
        times = median_times(contenders, sample_frames(footage, size, 12), rounds)
        sizes = "{}x{} | {}x{}".format(*size, *runner.size)
        print(f"| {sizes} | {times[OURS]:.2f} | {times[BARE]:.2f} | {times[OURS] / times[BARE]:.2f} |")


def main(footage: Path, model: str = "street", size: str = "1024x512", threads: int = 2, rounds: int = 10) -> None:
    """FOOTAGE is a video or a folder of real pictures: decoding time depends on how many boundaries a mask has."""
    against_peers(footage, model, parse_size(size), threads, rounds)
    by_frame_size(footage, model, threads, rounds)


if __name__ == "__main__":
    typer.run(main)
