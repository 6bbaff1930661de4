from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer, echo

from seg_core.cli import options

if TYPE_CHECKING:
    from seg_core.training.analyses.finding import Finding
    from seg_core.training.analyses.frames import Frames

app = Typer(
    help="Look inside a network or a data set. Each analysis writes a plot and a JSON file.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

_MODEL_HELP = "A shipped model's name, a checkpoint, or a model file with its weights beside it."
_UNTRAINED_CLASSES, _UNTRAINED_SIZE = 19, (640, 480)

Data = Annotated[Path, Argument(help="A labelled data set. Its layout is recognised.")]
Model = Annotated[str, Option("--model", "-m", help=_MODEL_HELP)]
HeldOutSplit = Annotated[str | None, Option(help="By default val.")]
TrainingSplit = Annotated[str | None, Option(help="By default train.")]
FrameCount = Annotated[int, Option(min=0, help="Use this many frames, evenly apart. 0 uses all.")]
NetworkSize = Annotated[str | None, Option(metavar="WxH", help="The network's size. By default, near its native one.")]
ClassMap = Annotated[Path | None, Option("--map", help="Matches classes of different names, as in `seg eval`.")]


def _open(
    data: Path, unlabelled: str | None, names: str | None, split: str | None, usual_split: str, count: int
) -> "Frames":
    from seg_core.datasets.layouts import open_dataset
    from seg_core.training.analyses.frames import choose_frames

    dataset = open_dataset(data, options.parse_unlabelled(unlabelled), options.parse_names(names) or None)
    return choose_frames(dataset, split, usual_split, count)


def _write(analyse: Callable[[], "Finding"], output: Path, name: str, overwrite: bool) -> None:
    from seg_core.training.analyses.finding import write_finding

    echo(write_finding(analyse, output, name, overwrite))


@app.command()
def receptive_field(
    data: Data,
    model: Model = "street",
    output: options.OutputFolder = Path(),
    split: HeldOutSplit = None,
    frames: FrameCount = 50,
    size: NetworkSize = None,
    names: options.ClassNames = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Where the pixels lie that the central prediction depends on."""
    from seg_core.training.analyses import receptive_field as analysis
    from seg_core.training.analyses.subject import load_subject

    chosen, subject = (
        _open(data, "background", names, split, "val", frames),
        load_subject(model, options.parse_network_size(size)),
    )
    _write(lambda: analysis.receptive_field(subject, chosen), output, "receptive-field", overwrite)


@app.command()
def deletion(
    data: Data,
    model: Model = "street",
    output: options.OutputFolder = Path(),
    split: HeldOutSplit = None,
    frames: FrameCount = 10,
    subsets: Annotated[int, Option(min=1, help="Random choices of units to score, for each number deleted.")] = 40,
    seed: int = 0,
    size: NetworkSize = None,
    class_map: ClassMap = None,
    unlabelled: options.EmptyPixels = None,
    names: options.ClassNames = None,
    overwrite: options.Overwrite = False,
) -> None:
    """How the mIoU falls as residual units are deleted."""
    from seg_core.training.analyses.deletion import unit_deletion
    from seg_core.training.analyses.subject import load_subject

    chosen, subject = (
        _open(data, unlabelled, names, split, "val", frames),
        load_subject(model, options.parse_network_size(size)),
    )
    _write(lambda: unit_deletion(subject, chosen, class_map, subsets, seed), output, "deletion", overwrite)


@app.command()
def skip_gradients(
    data: Data,
    model: Model = "street",
    output: options.OutputFolder = Path(),
    split: HeldOutSplit = None,
    frames: FrameCount = 50,
    size: NetworkSize = None,
    class_map: ClassMap = None,
    unlabelled: options.EmptyPixels = None,
    names: options.ClassNames = None,
    overwrite: options.Overwrite = False,
) -> None:
    """How much gradient each encoder-decoder connection carries."""
    from seg_core.training.analyses import skip_gradients as analysis
    from seg_core.training.analyses.subject import load_subject

    chosen, subject = (
        _open(data, unlabelled, names, split, "val", frames),
        load_subject(model, options.parse_network_size(size)),
    )
    _write(lambda: analysis.skip_gradients(subject, chosen, class_map), output, "skip-gradients", overwrite)


@app.command()
def blocks(
    model: Annotated[
        str, Option("--model", "-m", help=f"{_MODEL_HELP} Or an untrained network, such as swiftnet-rn18-pyramid.")
    ] = "street",
    output: options.OutputFolder = Path(),
    size: NetworkSize = None,
    passes: Annotated[int, Option(min=1, help="The time is the median of this many passes.")] = 20,
    overwrite: options.Overwrite = False,
) -> None:
    """Each block's time, multiply-accumulates and parameters."""
    from seg_core.models import create
    from seg_core.training.analyses.blocks import profile_blocks
    from seg_core.training.analyses.subject import load_subject

    if model.startswith("swiftnet-") and not Path(model).exists():
        name, network, native = model, create(model, _UNTRAINED_CLASSES), _UNTRAINED_SIZE
    else:
        subject = load_subject(model, None)
        name, network, native = subject.name, subject.network, subject.native_size
    _write(
        lambda: profile_blocks(name, network, options.parse_network_size(size) or native, passes),
        output,
        "blocks",
        overwrite,
    )


@app.command()
def class_shares(
    data: Data,
    output: options.OutputFolder = Path(),
    split: TrainingSplit = None,
    frames: FrameCount = 0,
    unlabelled: options.EmptyPixels = None,
    names: options.ClassNames = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Each class's share of the labelled pixels."""
    from seg_core.training.analyses import class_shares as analysis

    chosen = _open(data, unlabelled, names, split, "train", frames)
    _write(lambda: analysis.class_shares(chosen), output, "class-shares", overwrite)


@app.command()
def boundaries(
    data: Data,
    output: options.OutputFolder = Path(),
    split: TrainingSplit = None,
    frames: FrameCount = 0,
    size: Annotated[
        str | None, Option(metavar="WxH", help="Scale the labels as for a network of this native size.")
    ] = None,
    unlabelled: options.EmptyPixels = None,
    names: options.ClassNames = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Distances to label boundaries, and limits for the boundary loss."""
    from seg_core.training.analyses.boundaries import boundary_histogram

    chosen = _open(data, unlabelled, names, split, "train", frames)
    _write(lambda: boundary_histogram(chosen, options.parse_network_size(size)), output, "boundaries", overwrite)
