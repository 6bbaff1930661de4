import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from seg_core.cli import options


def train(
    recipe: Annotated[Path, Argument(help="A YAML recipe; see recipes/.")],
    output: Annotated[Path | None, Option("--output", "-o", help="By default, runs/<the recipe's name>.")] = None,
    data_root: options.DataRoot = Path("data"),
    stop_after: Annotated[int | None, Option(min=1, help="Pause after this step.")] = None,
) -> None:
    """Train a model. Run the same command again to resume."""
    from seg_core.training import loop
    from seg_core.training.recipe import read_recipe

    settings = read_recipe(recipe)
    checkpoint = loop.train(settings, data_root, output or Path("runs", settings.name), stop_after)
    model = checkpoint.with_name(f"{settings.name}.onnx")
    echo(f"Checkpoint: {checkpoint}")
    echo("Next: " + shlex.join(map(str, ["seg", "export", checkpoint, "--data-root", data_root, "-o", model])))
