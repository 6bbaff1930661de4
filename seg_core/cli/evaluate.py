import json
import os
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from seg_core.cli import options
from seg_core.errors import SegError
from seg_core.files import refuse_existing, staged_file


def evaluate(
    data: Annotated[Path, Argument(help="A labelled data set. Its layout is recognised.")],
    models: Annotated[
        list[str] | None,
        Option("--model", "-m", help=f"{options.MODEL_HELP} By default street. Repeat it for an ensemble."),
    ] = None,
    split: Annotated[str | None, Option(help="By default val, or test if the model trained on val.")] = None,
    json_file: Annotated[Path | None, Option("--json", help="Also write the figures to this file.")] = None,
    report: Annotated[
        Path | None, Option(help="The HTML report. By default a new file, beside the JSON or here.")
    ] = None,
    no_report: Annotated[bool, Option("--no-report", help="Write no HTML report.")] = False,
    class_map: Annotated[
        Path | None, Option("--map", help="YAML lines of '<data class>: [<model class>, ...]'. The rest match by name.")
    ] = None,
    scales: Annotated[
        str, Option(help="Average over these multiples of the network's size, such as 0.75,1,1.5.")
    ] = "1",
    unlabelled: options.EmptyPixels = None,
    names: options.ClassNames = None,
    size: options.Size = None,
    backend: options.Backend = "auto",
    precision: options.Precision = "auto",
    threads: options.Threads = None,
    device: options.Device = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Score a model on labelled pictures, and write a report with its worst frames."""
    from seg_core.datasets.layouts import open_dataset
    from seg_core.evaluation.classes import SharedClasses
    from seg_core.evaluation.ensemble import Ensemble, parse_scales
    from seg_core.evaluation.figures import as_text, collect_figures
    from seg_core.evaluation.matching import read_class_map
    from seg_core.evaluation.report import render_report
    from seg_core.evaluation.scoring import Evaluation

    if report and no_report:
        raise SegError("--report and --no-report contradict each other. Give one of them.")
    if not report and not no_report:
        report = _default_report(json_file, overwrite)
    outputs = [path for path in (json_file, report) if path]
    _check_outputs(outputs, overwrite)
    empty = options.parse_unlabelled(unlabelled)
    dataset = open_dataset(data, empty, options.parse_names(names) or None)
    members = [
        options.load_segmenter(model, size, backend, precision, threads, device) for model in models or ["street"]
    ]
    ensemble = Ensemble(members, parse_scales(scales))
    mapped = read_class_map(class_map, ensemble.class_names, dataset.classes.names) if class_map else {}
    evaluation = Evaluation(ensemble, dataset, SharedClasses(ensemble.class_names, dataset.classes, mapped), split)
    with ExitStack() as stack:
        # Staged first, so that a folder that cannot be written is found before the slow part.
        staged = {path: stack.enter_context(staged_file(path)) for path in outputs}
        scores = evaluation.run()
        figures = collect_figures(evaluation, scores)
        if json_file:
            staged[json_file].write_text(json.dumps(figures, indent=2) + "\n")
        if report:
            staged[report].write_text(render_report(evaluation, scores, figures), "utf-8", errors="replace")
    echo("\n".join([*map(str, members), as_text(figures)]))
    if report:
        echo(f"Report: {report}")


def _default_report(json_file: Path | None, overwrite: bool) -> Path | None:
    """A report that nobody asked for must not make the command fail."""
    if not json_file and not os.access(".", os.W_OK):
        echo("This folder is read-only, so there will be no report. --report FILE writes it elsewhere.", err=True)
        return None
    folder, stem = (json_file.parent, json_file.stem) if json_file else (Path(), "seg-eval")
    paths = (folder / f"{stem}-report{'' if number == 1 else f'-{number}'}.html" for number in count(1))
    return next(path for path in paths if not path.exists() or (overwrite and path.is_file()))


def _check_outputs(paths: list[Path], overwrite: bool) -> None:
    if len({path.resolve() for path in paths}) < len(paths):
        raise SegError(f"--json and --report both name {paths[0]}. Give each its own file.")
    for path in paths:
        if path.is_dir():
            raise SegError(f"{path} is a folder. Give a file name.")
        refuse_existing(path, overwrite)
