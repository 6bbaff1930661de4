from typing import Annotated

from typer import Argument, echo

from seg_core.cli import options


def build(
    frames: Annotated[list[str], Argument(metavar="WxH...", help="The size of each camera's frames.")],
    model: options.Model = "street",
    size: options.Size = None,
    precision: options.Precision = "auto",
    device: options.Device = None,
) -> None:
    """Build and check a model's TensorRT engines now, so that the vehicle starts in seconds."""
    import numpy as np

    from seg_core.inference.sizes import parse_size
    from seg_core.runners.tensorrt.cache import cache_folder

    frame_sizes = [parse_size(frame) for frame in frames]
    segmenter = options.load_segmenter(model, size, "tensorrt", precision, None, device)
    for width, height in frame_sizes:
        segmenter(np.zeros((height, width, 3), np.uint8))
        network = "{}x{}".format(*segmenter.network_size((width, height)))
        echo(f"Ready for {width}x{height} frames: {segmenter}, at {network}.")
    echo(f"Engines: {cache_folder()}")
