"""What an analysis returns, and how that is written."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from seg_core.errors import SegError
from seg_core.files import refuse_existing, staged_file


@dataclass(frozen=True)
class Finding:
    figures: dict[str, Any]
    plot: Figure
    summary: str


def new_plot(title: str, panels: int = 1, height: float = 4.5) -> tuple[Figure, list[Axes]]:
    """Made without pyplot, so that it needs no display."""
    plot = Figure(figsize=(4 + 3.5 * panels, height), dpi=120, layout="constrained")
    plot.suptitle(title, parse_math=False)
    return plot, [plot.add_subplot(1, panels, 1 + panel) for panel in range(panels)]


def write_finding(analyse: Callable[[], Finding], folder: Path, name: str, overwrite: bool) -> str:
    """Run `analyse` once the outputs are known to be writable. Returns the text for the user."""
    plot_path, figures_path = paths = folder / f"{name}.png", folder / f"{name}.json"
    for path in paths:
        if path.is_dir():
            raise SegError(f"{path} is a folder. Choose another output.")
        refuse_existing(path, overwrite)
    with staged_file(plot_path) as plot_file, staged_file(figures_path) as figures_file:
        finding = analyse()
        finding.plot.savefig(plot_file)
        figures_file.write_text(json.dumps(finding.figures, indent=2) + "\n")
    return f"{finding.summary}\n\nPlot:    {plot_path}\nFigures: {figures_path}"
