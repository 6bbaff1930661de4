"""A session's results as tables and as JSON."""

from dataclasses import asdict
from io import StringIO
from typing import Any

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Column, Table

from seg_core.arrays import Size
from seg_core.machine.bench.measure import Measurement, Protocol
from seg_core.machine.bench.search import Verdict
from seg_core.machine.bench.session import Results
from seg_core.machine.bench.stopwatch import Timing

_STAGES = {"decoding": "JPEG", "preprocessing": "resize", "network": "network", "mask": "mask", "device": "on GPU"}


def as_json(results: Results, protocol: Protocol) -> dict[str, Any]:
    def flat(measurement: Measurement) -> dict[str, Any]:
        figures = asdict(measurement)
        return {**figures.pop("setup"), **figures}

    rows = [flat(measurement) for measurement in results.measurements]
    for row, verdict in zip(rows, results.verdicts, strict=False):
        row.update(holds=verdict.holds, tried=[{"size": size, "p95_ms": p95} for size, p95 in verdict.tried])
    skipped = [{**asdict(entry.setup), "reason": entry.reason} for entry in results.skipped]
    return {"protocol": asdict(protocol), "results": rows, "skipped": skipped}


def as_text(results: Results, protocol: Protocol) -> str:
    rows = results.measurements
    cameras = f"{protocol.cameras} cameras" if protocol.cameras > 1 else "A camera"
    unpaced = [{**_cells(row.unpaced), "start s": f"{row.start_seconds:.1f}"} for row in rows]
    paced = [{**_cells(row.paced), "MB": f"{row.memory_mb:.0f}"} for row in rows]
    timed = [stage for stage in _STAGES if any(stage in row.stages_ms for row in rows)]
    stages = [
        {_STAGES[stage]: f"{row.stages_ms[stage]:.2f}" if stage in row.stages_ms else "" for stage in timed}
        for row in rows
    ]
    shared, labels = _labels(rows)
    return "\n\n".join(
        part
        for part in [
            f"{shared}Times are in ms. 100% CPU is one core.",
            _table("Frame to mask, without pauses", labels, unpaced),
            _table(f"{cameras} at {protocol.rate:g} Hz", labels, paced),
            _table("Stages, medians. JPEG is what a compressed camera adds to the times above", labels, stages),
            "\n".join(dict.fromkeys(f"Skipped {entry.setup}: {entry.reason}" for entry in results.skipped)),
            "\n".join(_conclusion(verdict, protocol.rate) for verdict in results.verdicts),
        ]
        if part
    )


def _cells(timing: Timing) -> dict[str, str]:
    return {
        "fps": f"{timing.fps:.1f}",
        "median": f"{timing.median_ms:.2f}",
        "95%": f"{timing.p95_ms:.2f}",
        "99%": f"{timing.p99_ms:.2f}",
        "CPU": f"{timing.cpu_percent:.0f}%",
    }


def _labels(rows: list[Measurement]) -> tuple[str, list[dict[str, str]]]:
    """What all rows share is said once, which keeps the tables narrow."""
    labels = [
        {
            "model": row.setup.model,
            "runs on": str(row.setup),
            "frame": _by(row.frame_size),
            "size": _by(row.setup.size),
            "threads": str(row.setup.threads),
        }
        for row in rows
    ]
    shared = [name for name in ("model", "frame", "threads") if len({label[name] for label in labels}) == 1]
    heading = "".join(f"{name.capitalize()}: {labels[0][name]}. " for name in shared)
    return heading, [{name: text for name, text in label.items() if name not in shared} for label in labels]


def _table(title: str, labels: list[dict[str, str]], figures: list[dict[str, str]]) -> str:
    columns = [*map(Column, labels[0]), *(Column(name, justify="right") for name in figures[0])]
    table = Table(*columns, box=SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for label, row in zip(labels, figures, strict=True):
        table.add_row(*label.values(), *row.values())
    text = StringIO()
    # Wider than any table, or Rich would cut figures short.
    Console(file=text, width=1000, markup=False, emoji=False, color_system=None).print(table)
    return f"{title}\n{text.getvalue().rstrip()}"


def _conclusion(verdict: Verdict, fps: float) -> str:
    setup, p95 = verdict.measurement.setup, verdict.measurement.paced.p95_ms
    subject, figure = f"{setup.model} on {setup}", f"95% of frames take up to {p95:.1f} ms, of {1000 / fps:.1f} allowed"
    if verdict.holds:
        top = ", the largest tried" if all(time <= 1000 / fps for _, time in verdict.tried) else ""
        return f"{subject} holds {fps:g} fps up to the size {_by(setup.size)}{top}: {figure}."
    return f"{subject} holds {fps:g} fps at no size. At {_by(setup.size)}, {figure}."


def _by(size: Size | None) -> str:
    return "{}x{}".format(*size) if size else ""
