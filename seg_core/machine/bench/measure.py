"""The figures of one setup. Its memory is the whole process's, so each setup needs a process of its own."""

import mmap
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from seg_core.arrays import Pixels, Size, size_of
from seg_core.frames.codecs import encode_jpeg
from seg_core.frames.encodings import CompressedImage
from seg_core.frames.sensor import Sensor
from seg_core.inference.segmentation import DeviceSegmentation, Segmentation
from seg_core.inference.segmenter import Segmenter
from seg_core.inference.sizes import resize_frame
from seg_core.machine.bench.stopwatch import Timing, time_passes
from seg_core.machine.sweep import Setup

ItemT = TypeVar("ItemT")
_STAGE_SHARE = 0.15
"""Of a run's length. A median needs fewer passes than a 99th percentile."""


@dataclass(frozen=True)
class Protocol:
    seconds: float
    """The length of the run without pauses, and of the paced one."""
    rate: float
    cameras: int


@dataclass(frozen=True)
class Measurement:
    setup: Setup
    """With the network's real size."""
    frame_size: Size
    start_seconds: float
    """From opening the model to the first mask."""
    unpaced: Timing
    paced: Timing
    stages_ms: dict[str, float]
    memory_mb: float


def measure(setup: Setup, frames: list[Pixels], protocol: Protocol) -> Measurement:
    """A pass goes from a frame in host memory to its uint8 mask in host memory, at batch 1, after an untimed one."""
    started = time.perf_counter()
    segmenter = setup.open()
    on_device = isinstance(segmenter(frames[0]), DeviceSegmentation)
    start_seconds = time.perf_counter() - started
    unpaced = time_passes([segmenter], frames, protocol.seconds)
    others = [setup.open() for _ in range(protocol.cameras - 1)]
    for other in others:
        other(frames[0])
    paced = time_passes([segmenter, *others], frames, protocol.seconds, protocol.rate)
    memory_mb = (_resident_bytes() - sum(rgb.nbytes for rgb in frames)) / 1e6
    seconds, frame_size = _STAGE_SHARE * protocol.seconds, size_of(frames[0])
    jpegs = [CompressedImage("jpeg", encode_jpeg(rgb)) for rgb in frames]
    stages = {"decoding": _median_ms(partial(CompressedImage.to_rgb, sensor=Sensor()), jpegs, seconds)}
    # One launch on the GPU does all the rest, copies included.
    stages |= {"device": unpaced.median_ms} if on_device else _host_stages(segmenter, frames, seconds)
    real = replace(setup, size=segmenter.network_size(frame_size))
    return Measurement(real, frame_size, start_seconds, unpaced, paced, stages, memory_mb)


def _host_stages(segmenter: Segmenter, frames: list[Pixels], seconds: float) -> dict[str, float]:
    frame_size = size_of(frames[0])
    runner = segmenter.runner_for(frame_size)
    resize = partial(resize_frame, size=runner.size)
    decode = partial(Segmentation, frame_size=frame_size, void=segmenter.model.info.void)
    inputs = [resize(rgb) for rgb in frames]
    return {
        "preprocessing": _median_ms(resize, frames, seconds),
        "network": _median_ms(runner.logits, inputs, seconds),
        "mask": _median_ms(decode, [runner.logits(rgb) for rgb in inputs], seconds),
    }


def _median_ms(stage: Callable[[ItemT], object], items: Sequence[ItemT], seconds: float) -> float:
    return time_passes([stage], items, seconds).median_ms


def _resident_bytes() -> int:
    # getrusage would give the parent's peak, which a new process inherits.
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE
