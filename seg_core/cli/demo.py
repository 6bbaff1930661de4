from itertools import count
from pathlib import Path
from typing import Annotated

from typer import Option, echo

from seg_core.cli import options


def demo(
    output: Annotated[Path | None, Option("--output", "-o", help="By default, a new seg-demo folder.")] = None,
    model: options.Model = "street",
    overwrite: options.Overwrite = False,
) -> None:
    """Segment a built-in rendered drive, and write a video to look at."""
    from seg_core.inference.segmenter import Segmenter
    from seg_core.pipeline.offline import OVERLAY_VIDEO, segment_recording
    from seg_core.recordings.sources import demo_recording

    folders = (Path("seg-demo" if number == 1 else f"seg-demo-{number}") for number in count(1))
    output = output or next(folder for folder in folders if overwrite or not folder.exists())
    segmenter = Segmenter(model)
    frames = segment_recording(demo_recording(), segmenter, output, overlays=True, overwrite=overwrite)
    echo(f"Segmented {frames} rendered frames with {segmenter}.")
    echo(f"Watch {output / OVERLAY_VIDEO}")
    echo("A rendered scene says nothing of accuracy. Next, try real footage: seg run VIDEO -o results")
