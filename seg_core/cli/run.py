from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from seg_core.cli import options
from seg_core.errors import SegError


def run(
    source: Annotated[Path, Argument(metavar="INPUT", help="A picture, a folder of pictures or a video.")],
    output: options.OutputFolder,
    model: options.Model = "street",
    size: options.Size = None,
    backend: options.Backend = "auto",
    precision: options.Precision = "auto",
    threads: options.Threads = None,
    device: options.Device = None,
    overlays: Annotated[bool, Option(help="Also write pictures or a video to look at.")] = True,
    overwrite: options.Overwrite = False,
) -> None:
    """Segment a picture, a folder or a video into masks of class ids, with overlays."""
    from seg_core.pipeline.offline import MASKS, OUTPUTS, segment_recording
    from seg_core.recordings.sources import open_recording

    recording = open_recording(source)
    if any(source.resolve().is_relative_to((output / name).resolve()) for name in OUTPUTS):
        raise SegError(f"The results in {output} would replace the input {source}. Choose another output folder.")
    segmenter = options.load_segmenter(model, size, backend, precision, threads, device)
    count = segment_recording(recording, segmenter, output, overlays, overwrite)
    echo(f"Segmented {count} frame{'s' * (count != 1)} with {segmenter}.")
    for name in OUTPUTS:
        if (output / name).exists():
            echo(f"{'Masks:' if name == MASKS else 'Overlay:':9}{output / name}")
