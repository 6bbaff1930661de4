"""From what the user asked for, `auto` included, to a model and a target that can run it."""

import logging
from pathlib import Path

from seg_core.errors import SegError
from seg_core.graphs.fit import is_quantised
from seg_core.graphs.model_file import ModelFile, load_model
from seg_core.runners import Availability, host, probe, runner_class
from seg_core.runners.availability import CPU, CUDA, PRECISIONS
from seg_core.runners.base import Target
from seg_core.zoo import CHECKPOINT_SUFFIX

AUTO = "auto"


def open_model(
    model: str | Path, backend: str, threads: int | None, precision: str, device: str | None
) -> tuple[ModelFile, Target]:
    if threads is not None and threads < 1:
        raise SegError(f"threads is {threads}. Give 1 or more, or leave it out to use every core.")
    if precision not in (AUTO, *PRECISIONS):
        raise SegError(f"There is no precision '{precision}'. Choose one of: auto, {', '.join(PRECISIONS)}.")
    is_checkpoint = str(model).endswith(CHECKPOINT_SUFFIX)
    if is_checkpoint and backend not in (AUTO, "pytorch"):
        raise SegError(f"{model} is a checkpoint, which only the pytorch backend runs. Convert it with `seg export`.")
    if is_checkpoint or backend == "pytorch":
        _require("pytorch", probe("pytorch", accelerators=False))
        file = runner_class("pytorch").load(model)
    else:
        file = load_model(model)
        if precision == "int8" and not is_quantised(file.proto):
            raise SegError(f"{file.path} holds no INT8 ranges. Use the precision float32, or export it again.")
    cores, refusals = host.available_cores(), []
    for name, place in _candidates(backend, (device or AUTO).lower(), is_checkpoint):
        try:
            target = _check(file, name, place, precision, min(threads or cores, cores))
        except SegError as error:
            refusals.append(str(error))
        else:
            if refusals:
                logging.getLogger(__name__).warning("A faster backend was passed over. %s", refusals[0])
            logging.getLogger(__name__).info("Using %s on %s", file.info.name, target)
            return file, target
    # That of the fastest candidate, which is the one worth fixing.
    raise SegError(refusals[0])


def _candidates(backend: str, device: str, is_checkpoint: bool) -> list[tuple[str, str]]:
    """Backends and devices, the fastest first."""
    if backend != AUTO:
        return [(backend, (CUDA if backend == "tensorrt" else CPU) if device == AUTO else device)]
    if device == AUTO:
        devices = [CUDA, CPU] if host.count_nvidia_gpus() else [CPU]
        return [candidate for name in devices for candidate in _candidates(backend, name, is_checkpoint)]
    if is_checkpoint:
        backends = ["pytorch"]
    elif device == CPU:
        # On Arm, OpenVINO only simulates INT8.
        backends = ["openvino", "onnxruntime"] if host.IS_X86 else ["onnxruntime", "openvino"]
    else:
        backends = ["tensorrt", "onnxruntime"] if device.startswith(CUDA) else ["openvino"]
    return [(name, device) for name in backends]


def _require(backend: str, found: Availability) -> None:
    if not found.usable:
        raise SegError(f"The {backend} backend cannot run. {found.advice}")


def _check(model: ModelFile, backend: str, device: str, precision: str, threads: int) -> Target:
    found = probe(backend, accelerators=device != CPU)
    _require(backend, found)
    # "cuda" is "cuda:0", and OpenVINO's "gpu" is "gpu.0" where there are several.
    matches = [name for name in (device, f"{device}:0", f"{device}.0") if name in found.offers]
    if not matches:
        choices = f"Choose one of: {', '.join(found.devices)}."
        raise SegError(f"The {backend} backend has no device '{device}' here. {choices} {found.advice}".strip())
    offered = found.offers[matches[0]]
    if precision != AUTO and precision not in offered:
        raise SegError(f"{backend} does not run {precision} on {device}. Choose one of: {', '.join(offered)}.")
    for name in offered:
        if precision in (AUTO, name) and (name != "int8" or is_quantised(model.proto)):
            return Target(backend, matches[0], name, threads)
    raise SegError(f"{backend} runs {model.path} in no precision on {device}. Choose another device.")
