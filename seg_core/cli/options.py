"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from seg_core.errors import SegError

if TYPE_CHECKING:
    from seg_core import arrays
    from seg_core.datasets.dataset import Unlabelled
    from seg_core.inference.segmenter import Segmenter

MODEL_HELP = "A shipped model's name, or the path of a model file."

Model = Annotated[str, Option("--model", "-m", help=MODEL_HELP)]
Size = Annotated[str | None, Option(metavar="WxH", help="The network's size. Masks keep the frame's size.")]
Backend = Annotated[str, Option(help="auto, openvino, onnxruntime, tensorrt or pytorch.")]
Precision = Annotated[str, Option(help="auto, int8, float16 or float32.")]
Device = Annotated[str | None, Option(help="cpu, cuda, cuda:1, or an OpenVINO device such as gpu or npu.")]
Threads = Annotated[int | None, Option(help="By default, every core.")]
OutputFolder = Annotated[Path, Option("--output", "-o", help="The folder to write to.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results.")]
DataRoot = Annotated[Path, Option(help="The folder that the recipe's data paths start from.")]
EmptyPixels = Annotated[
    str | None,
    Option(
        help="A pixel that no shape covers is `background` (none of the labelled classes; the default) or `unknown`."
    ),
]
ClassNames = Annotated[str | None, Option(metavar="A,B,C", help="The classes by id, for masks without a class list.")]


def parse_unlabelled(text: str | None) -> "Unlabelled":
    if text not in (None, "background", "unknown"):
        raise SegError(f"--unlabelled is '{text}'. Choose background or unknown.")
    return "unknown" if text == "unknown" else "background"


def parse_names(text: str | None) -> list[str]:
    return [name.strip() for name in text.split(",")] if text else []


def parse_network_size(text: str | None) -> "arrays.Size | None":
    from seg_core.inference.sizes import parse_size

    return None if text is None else parse_size(text)


def load_segmenter(
    model: str, size: str | None, backend: str, precision: str, threads: int | None, device: str | None = None
) -> "Segmenter":
    from seg_core.inference.segmenter import Segmenter

    return Segmenter(model, parse_network_size(size), backend, threads, precision, device)
