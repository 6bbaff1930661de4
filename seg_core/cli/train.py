import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, echo

from seg_core.cli import options
from seg_core.errors import SegError

if TYPE_CHECKING:
    from seg_core.training.fine_tuning import Outcome

_FORGOTTEN_BELOW, _WORSE_BY = 70, 3


def train(
    recipe: Annotated[Path | None, Argument(help="A YAML recipe; see recipes/. Or give --data instead.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="By default, runs/<name>.")] = None,
    data_root: options.DataRoot = Path("data"),
    data: Annotated[Path | None, Option(help="Your labelled pictures, as the labelling tool exported them.")] = None,
    start: Annotated[
        str | None, Option("--from", help="With --data: the model to start from. By default, ImageNet weights.")
    ] = None,
    unlabelled: options.EmptyPixels = None,
    names: options.ClassNames = None,
    match: Annotated[
        list[str] | None, Option(metavar="YOURS=MODEL'S", help="With --data: one class under two names. Repeatable.")
    ] = None,
    steps: Annotated[int | None, Option(min=1, help="With --data. By default, 5 a picture, from 300 to 5000.")] = None,
    stop_after: Annotated[int | None, Option(min=1, help="Pause after this step.")] = None,
    workers: Annotated[int | None, Option(min=0, max=64, help="Processes that prepare crops.")] = None,
) -> None:
    """Train a model. Run the same command again to resume."""
    if (recipe is None) == (data is None):
        raise SegError("Give either a recipe, or your labels with --data DIR.")
    if recipe:
        if start or unlabelled or names or match or steps:
            raise SegError("--from, --unlabelled, --names, --match and --steps go with --data. Set them in the recipe.")
        _follow_recipe(recipe, data_root, output, stop_after, workers)
    elif data:
        empty, listed = options.parse_unlabelled(unlabelled), options.parse_names(names)
        if any(pair.count("=") != 1 for pair in match or ()):
            raise SegError("Write --match as <your class>=<the model's class>, such as --match forklift=vehicle.")
        from seg_core.training import fine_tuning

        data = data.resolve()
        matches = {ours.strip(): theirs.strip() for ours, theirs in (pair.split("=") for pair in match or ())}
        settings = fine_tuning.recipe_for(data, start, empty, listed, matches, steps)
        output = output or Path("runs", settings.name)
        if outcome := fine_tuning.fine_tune(settings, data.parent, output, stop_after, workers):
            _report(outcome)


def _follow_recipe(
    path: Path, data_root: Path, output: Path | None, stop_after: int | None, workers: int | None
) -> None:
    from seg_core.training.recipe import read_recipe

    recipe = read_recipe(path)
    from seg_core.training import device, loop, run_folder

    output = output or Path("runs", recipe.name)
    loop.train(recipe, data_root, output, stop_after, workers)
    if not device.rank():
        checkpoint, model = output / run_folder.CHECKPOINT, output / f"{recipe.name}.onnx"
        echo(f"Checkpoint: {checkpoint}\nNext: " + shlex.join(map(str, ["seg", "export", checkpoint, "-o", model])))


def _report(outcome: "Outcome") -> None:
    width = max(len(entry.name) for entry in outcome.classes) + 6
    echo(f"On {outcome.pictures} held-out pictures, in percent:\n\n{'class':{width}}IoU before  IoU after       kept")
    for entry in outcome.classes:
        figures = "".join(f"{'-' if x is None else f'{x:.1f}':>11}" for x in (entry.before, entry.after, entry.kept))
        if entry.after is not None:
            remark = "worse" if entry.after < (entry.before or 0) - _WORSE_BY else ""
        elif entry.kept is None:
            remark = "unchecked: not in these pictures"
        else:
            remark = "FORGOTTEN? Label some of it" if entry.kept < _FORGOTTEN_BELOW else ""
        echo(f"{entry.name:{width - 1}}{figures}  {remark}".rstrip())
    echo("\nkept: the share of the start model's pixels of a class that still get it, where your labels allow.")
    echo(f"INT8 costs {max(0, outcome.int8_cost):.1f} points of mIoU.\nModel: {outcome.model}")
