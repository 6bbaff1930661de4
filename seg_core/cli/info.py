import json
from typing import Annotated

from typer import Argument, Option, echo

from seg_core.cli import options


def info(
    model: Annotated[str, Argument(help=options.MODEL_HELP)],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Say what a model is: its classes, size, origin and terms of use."""
    from seg_core.graphs.fit import is_quantised
    from seg_core.graphs.model_file import load_model

    file = load_model(model)
    path, about = file.path.resolve(), file.info
    precisions = ["int8", "float32"] if is_quantised(file.proto) else ["float32"]
    if as_json:
        echo(json.dumps({"path": str(path), "precisions": precisions, **about.model_dump()}, indent=2))
        return
    rows = {
        "model": [f"{about.name} ({about.task}, format {about.format_version})"],
        "file": [f"{path} ({path.stat().st_size / 1e6:.1f} MB)"],
        "native size": ["{}x{}".format(*about.native_size) + " (fixed)" * about.fixed_size],
        "precisions": [", ".join(precisions)],
        "classes": [f"{entry.id:3} {entry.name}" for entry in about.classes] + ["255 (void)"] * about.void,
        "splits": [", ".join(about.trained_on) or "unknown"],
        **{name: [text] for name, text in about.provenance.items()},
        "credits": about.credits,
        "terms": [about.terms],
    }
    for name, lines in rows.items():
        for index, line in enumerate(lines):
            echo(f"{'' if index else name:13}{line}")
