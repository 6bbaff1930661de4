import json
import os
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Exit, Option, echo

from seg_core.cli import options
from seg_core.errors import SegError
from seg_core.files import refuse_existing, staged_file

_USUAL_RATE = 30.0


def bench(
    models: Annotated[
        list[str] | None, Option("--model", "-m", help=f"{options.MODEL_HELP} By default street.")
    ] = None,
    backends: Annotated[
        list[str] | None, Option("--backend", help="By default all but pytorch; with --fps, auto.")
    ] = None,
    devices: Annotated[list[str] | None, Option("--device", help="By default, all that a backend has.")] = None,
    precisions: Annotated[list[str] | None, Option("--precision", help="By default, all that a device has.")] = None,
    sizes: Annotated[list[str] | None, Option("--size", metavar="WxH", help="The network's size.")] = None,
    threads: options.Threads = None,
    source: Annotated[
        Path | None, Option("--input", help="A picture, a folder or a video. By default, the demo drive.")
    ] = None,
    frame: Annotated[
        str | None, Option(metavar="WxH", help="The camera's size. By default the input's, or else the network's.")
    ] = None,
    fps: Annotated[float | None, Option(help="Find the largest size that holds this rate.")] = None,
    rate: Annotated[float | None, Option(help="The pace of the camera, without a search. By default 30.")] = None,
    cameras: Annotated[int, Option(help="How many cameras share the computer in the paced run.")] = 1,
    seconds: Annotated[float, Option(help="The length of each timed run.")] = 1.5,
    json_file: Annotated[Path | None, Option("--json", help="Also write the figures to this file.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Time a model on this computer. Repeat --model, --backend, --device, --precision or --size to compare."""
    if fps is not None and rate is not None:
        raise SegError("--fps and --rate both set the camera's pace. Give one of them.")
    _check_range("--fps", fps, 1, 1000)
    _check_range("--rate", rate, 1, 1000)
    _check_range("--cameras", cameras, 1, 16)
    _check_range("--seconds", seconds, 0, 3600)
    if json_file:
        if json_file.is_dir():
            raise SegError(f"{json_file} is a folder. Give a file name.")
        refuse_existing(json_file, overwrite)
    load = os.getloadavg()[0]

    from seg_core.inference.sizes import parse_size
    from seg_core.machine.bench.measure import Protocol
    from seg_core.machine.bench.report import as_json, as_text
    from seg_core.machine.bench.session import Session
    from seg_core.machine.doctor.checkup import describe_computer
    from seg_core.machine.sweep import Sweep

    backends = backends or (["auto"] if fps else [])
    parsed = [parse_size(size) for size in sizes or []]
    sweep = Sweep(models or ["street"], backends, devices or [], precisions or [], parsed, threads)
    protocol = Protocol(seconds, fps or rate or _USUAL_RATE, cameras)
    # Staged first, so that a folder that cannot be written is found before the slow part.
    with staged_file(json_file) if json_file else nullcontext() as staged:
        session = Session(sweep, protocol, source, parse_size(frame) if frame else None)
        results = session.search_sizes() if fps else session.time_all()
        computer = describe_computer()
        if staged:
            about = {"computer": {found.topic: found.facts for found in computer}, "load": load}
            figures = {**about, "input": str(source or "demo"), **as_json(results, protocol)}
            staged.write_text(json.dumps(figures, indent=2) + "\n")
    for found in computer:
        echo(f"{found.topic}: {found.text}")
    echo(as_text(results, protocol))
    if load > (os.cpu_count() or 1) / 2:
        echo(f"The computer was already busy (load {load:.1f}), so these times may be too long.", err=True)
    if fps and not any(verdict.holds for verdict in results.verdicts):
        raise Exit(1)


def _check_range(name: str, value: float | None, low: float, high: float) -> None:
    # Typer's own limits let NaN through.
    if value is not None and not low <= value <= high:
        raise SegError(f"{name} is {value:g}. Give a number from {low} to {high}.")
