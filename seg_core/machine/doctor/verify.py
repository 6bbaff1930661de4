"""Whether every backend that works here gives the same masks."""

from functools import partial
from pathlib import Path

import numpy as np

from seg_core.arrays import Mask, Pixels, Size
from seg_core.errors import SegError
from seg_core.machine.doctor.findings import Finding
from seg_core.machine.footage import trial_frames
from seg_core.machine.isolation import isolated
from seg_core.machine.sweep import Setup, Skipped, Sweep
from seg_core.progress import track
from seg_core.runners.availability import AGREEMENT, CPU


def verify(model: str, size: Size | None, backends: list[str], source: Path | None) -> list[Finding]:
    outcomes = Sweep([model], sizes=[size] if size else []).plan(backends).values()
    setups = sorted((outcome for outcome in outcomes if isinstance(outcome, Setup)), key=_rank_as_reference)
    frames = trial_frames(source)
    findings: list[Finding] = []
    reference: tuple[Setup, Mask] | None = None
    for setup in track(setups, "Verifying", len(setups)):
        try:
            masks = isolated(partial(_segment, setup, frames))
        except SegError as error:
            findings.append(Finding("verify", "error", f"{setup}: {error}", facts=_facts(setup)))
            continue
        if reference:
            findings.append(compare(setup, masks, *reference))
        elif setup.precision == "float32":
            reference = setup, masks
            text = f"{setup}: the reference, with {model} on {len(frames)} frame{'s' * (len(frames) > 1)}"
            findings.append(Finding("verify", "ok", text, facts=_facts(setup)))
        else:
            findings.append(Finding("verify", "error", f"{setup}: no float32 to compare it with", facts=_facts(setup)))
    skipped = [outcome for outcome in outcomes if isinstance(outcome, Skipped)]
    return findings + [Finding("verify", "note", f"{e.setup}: {e.reason}", facts=_facts(e.setup)) for e in skipped]


def compare(setup: Setup, masks: Mask, reference: Setup, expected: Mask) -> Finding:
    share, needed = float(np.mean(masks == expected)), AGREEMENT[setup.precision]
    facts = {**_facts(setup), "agreement": share, "needed": needed}
    text = f"{setup}: {share:.2%} of pixels agree, of {needed:.1%} needed"
    if share >= needed:
        return Finding("verify", "ok", text, facts=facts)
    options = f"-m {setup.model} --backend {setup.backend} --device {setup.device} --precision {setup.precision}"
    return Finding(
        "verify", "error", text, f"seg eval DATA {options}  # and use it only if it scores as {reference}", facts
    )


def _rank_as_reference(setup: Setup) -> tuple[bool, bool, bool]:
    """ONNX Runtime on the CPU changes the graph least."""
    return setup.precision != "float32", setup.device != CPU, setup.backend != "onnxruntime"


def _segment(setup: Setup, frames: list[Pixels]) -> Mask:
    results = list(map(setup.open(), frames))
    if not all(result.finite for result in results):
        raise SegError("The network gives NaN or infinity. Choose another precision or backend.")
    return np.stack([result.mask for result in results])


def _facts(setup: Setup) -> dict[str, object]:
    return {"backend": setup.backend, "device": setup.device, "precision": setup.precision}
