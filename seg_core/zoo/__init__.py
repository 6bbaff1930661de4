"""The shipped model files."""

from pathlib import Path

from seg_core.errors import SegError

CHECKPOINT_SUFFIX = ".safetensors"
"""Of a checkpoint, and of the weights beside a model file."""
_FOLDER = Path(__file__).parent


def find_model(name_or_path: str | Path) -> Path:
    shipped = {path.stem: path for path in sorted(_FOLDER.glob("*.onnx"))}
    path = shipped.get(str(name_or_path), Path(name_or_path).expanduser())
    if not path.is_file():
        raise SegError(
            f"There is no model '{name_or_path}'. Give the path of an .onnx file, or one of: {', '.join(shipped)}."
        )
    return path
