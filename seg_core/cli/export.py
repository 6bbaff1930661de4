from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from seg_core.cli import options
from seg_core.errors import SegError
from seg_core.files import refuse_existing
from seg_core.zoo import CHECKPOINT_SUFFIX


def export(
    checkpoint: Annotated[Path, Argument(help="The .safetensors file that `seg train` wrote.")],
    output: Annotated[Path, Option("--output", "-o", help="The .onnx file to write.")],
    data_root: options.DataRoot = Path("data"),
    calibration: Annotated[
        Path | None, Option(help="A folder of pictures that set the INT8 ranges. By default, the training data.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Turn a checkpoint into one self-describing ONNX file, for INT8 and float alike."""
    from seg_core.training import export as exporting
    from seg_core.training.checkpoint import load_checkpoint

    weights = output.with_suffix(CHECKPOINT_SUFFIX)
    if output.suffix != ".onnx":
        raise SegError(f"The output {output} must end in .onnx.")
    if weights.resolve() == checkpoint.resolve():
        raise SegError(f"The weights written beside {output} would replace the checkpoint. Choose another name.")
    for path in (output, weights):
        refuse_existing(path, overwrite)
    loaded = load_checkpoint(checkpoint)
    exporting.export(loaded, exporting.find_calibration(loaded.recipe, checkpoint, calibration, data_root), output)
    echo(f"Model:   {output}\nWeights: {weights}")
