"""Every check, each in a process of its own."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from seg_core.errors import SegError
from seg_core.machine.doctor import hardware, ros, software
from seg_core.machine.doctor.findings import Finding
from seg_core.machine.isolation import isolated
from seg_core.runners import BACKENDS, CPU_BACKENDS
from seg_core.runners.availability import PIP

_PATIENCE_SECONDS = 120


class _Check(NamedTuple):
    topic: str
    run: Callable[[], list[Finding]]
    fix: str = f"{PIP} check"
    """For a check that dies."""


_HARDWARE = [
    _Check("CPU", hardware.check_processor),
    _Check("GPU", hardware.check_gpus, "nvidia-smi"),
    _Check("Jetson", hardware.check_jetson),
]


def describe_computer() -> list[Finding]:
    return _run_all(_HARDWARE)


def check_everything() -> list[Finding]:
    fixes = {backend: software.reinstall(backend) for backend in CPU_BACKENDS}
    return _run_all(
        [
            *_HARDWARE,
            _Check("Python", software.check_python),
            _Check("libraries", software.check_libraries),
            _Check("conflicts", software.check_conflicts),
            *(
                _Check(name, partial(software.check_backend, name), fixes.get(name, f"{PIP} check"))
                for name in BACKENDS
            ),
            _Check("ROS", ros.check_ros, "unset RMW_IMPLEMENTATION  # or install the middleware that it names"),
            _Check("DDS", ros.check_buffers),
        ]
    )


def check_masks(findings: list[Finding], model: str, size: str | None, source: Path | None) -> list[Finding]:
    """On the backends that `findings` call usable."""
    backends = [found.topic for found in findings if found.facts.get("usable")]
    if not backends or any(found.topic == "libraries" and found.level == "error" for found in findings):
        return [Finding("verify", "error", "No model can run until the errors above are fixed")]
    from seg_core.inference.sizes import parse_size
    from seg_core.machine.doctor.verify import verify

    return verify(model, parse_size(size) if size else None, backends, source)


def _run_all(checks: list[_Check]) -> list[Finding]:
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        return [found for findings in pool.map(_run, checks) for found in findings]


def _run(check: _Check) -> list[Finding]:
    try:
        return isolated(check.run, _PATIENCE_SECONDS)
    except SegError as error:
        return [Finding(check.topic, "error", str(error), check.fix)]
