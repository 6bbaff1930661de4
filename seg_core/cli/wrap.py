from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from seg_core.cli import options
from seg_core.cli.info import info
from seg_core.errors import SegError


def wrap(
    source: Annotated[Path, Argument(metavar="ONNX", help="Someone else's segmenter or classifier.")],
    output: Annotated[Path, Option("--output", "-o", help="The .onnx file to write.")],
    normalise: Annotated[
        str | None, Option("--normalise", "--normalize", help="Its pixels in training: imagenet, 0-1, -1..1 or 0-255.")
    ] = None,
    scale: Annotated[str | None, Option(help="Instead of --normalise: (byte * scale - mean) / std.")] = None,
    mean: Annotated[str | None, Option(metavar="R,G,B", help="See --scale.")] = None,
    std: Annotated[str | None, Option(metavar="R,G,B", help="See --scale.")] = None,
    bgr: Annotated[bool, Option("--bgr", help="It takes blue first.")] = False,
    classes: Annotated[str | None, Option(metavar="A,B,C", help="The classes by id.")] = None,
    class_file: Annotated[Path | None, Option(help="A text file with one class a line.")] = None,
    size: Annotated[str | None, Option(metavar="WxH", help="The size to run at, if its input is free.")] = None,
    tensor: Annotated[str | None, Option(help="Which of its outputs to use. By default, the first.")] = None,
    gives: Annotated[str | None, Option(help="logits, probabilities or ids, where the graph leaves it open.")] = None,
    picture: Annotated[Path | None, Option(help="For the check and the preview. By default, a demo frame.")] = None,
    calibration: Annotated[Path | None, Option(help="A folder of pictures that set INT8 ranges.")] = None,
    terms: Annotated[str | None, Option(help="How the model may be used.")] = None,
    credit: Annotated[list[str] | None, Option(help="Whose model or data it is. May be repeated.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Make a foreign ONNX model self-describing, check it against the original, and draw a preview."""
    from seg_core.inference.sizes import parse_size
    from seg_core.wrapping import wrap as wrapping
    from seg_core.wrapping.answer import KINDS
    from seg_core.wrapping.classes import GivenClasses
    from seg_core.wrapping.normalisation import parse_normalisation

    if classes and class_file:
        raise SegError("--classes and --class-file both name the classes. Leave one out.")
    if gives is not None and gives not in KINDS:
        raise SegError(f"--gives is '{gives}'. Choose one of: {', '.join(KINDS)}.")
    description = wrapping.Description(
        normalisation=parse_normalisation(normalise, scale, mean, std),
        bgr=bgr,
        classes=GivenClasses.read(class_file) if class_file else GivenClasses(options.parse_names(classes)),
        size=None if size is None else parse_size(size),
        tensor=tensor,
        gives=next((kind for kind in KINDS if kind == gives), None),
        terms=terms,
        credits=credit or [],
    )
    report = wrapping.wrap(source, output, description, picture, calibration, overwrite)
    for warning in report.warnings:
        echo(f"Warning: {warning}", err=True)
    info(str(output))
    echo(f"\nLook at {report.preview}: if a tile that was not chosen fits better, wrap again with its normalisation.")
