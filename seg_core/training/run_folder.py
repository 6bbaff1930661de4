"""The folder that a run lives in."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from seg_core.arrays import Size
from seg_core.errors import SegError
from seg_core.frames.codecs import encode_jpeg
from seg_core.inference.sizes import resize_frame
from seg_core.recordings.images import read_rgb
from seg_core.training.checkpoint import Checkpoint, load_checkpoint

CHECKPOINT, SAMPLES, CURVES = "checkpoint.safetensors", "samples.png", "tensorboard"
TEACHER, OUTLINES, CALIBRATION = "teacher", "outlines", "int8-calibration"


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    for name in () if (folder / CHECKPOINT).exists() else (SAMPLES, CALIBRATION):
        if (folder / name).exists():
            raise SegError(f"{folder / name} already exists, and belongs to no run. Choose another output folder.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock", timeout=0).acquire()
    except Timeout:
        raise SegError(f"Another run is training in {folder}. Wait for it, or choose another folder.") from None
    with lock:
        yield


def earlier_work(folder: Path) -> Checkpoint | None:
    """A run that failed before doing any work must not block its corrected recipe."""
    checkpoint = load_checkpoint(folder / CHECKPOINT) if (folder / CHECKPOINT).exists() else None
    return checkpoint if checkpoint and (checkpoint.step or (folder / TEACHER).exists()) else None


def keep_for_calibration(pictures: list[Path], size: Size, folder: Path) -> None:
    """With copies of these, the run can be exported wherever the data is not."""
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        staged = Path(scratch, CALIBRATION)
        staged.mkdir()
        for index, path in enumerate(pictures):
            (staged / f"{index:03}.jpg").write_bytes(encode_jpeg(resize_frame(read_rgb(path), size), quality=95))
        shutil.rmtree(folder / CALIBRATION, ignore_errors=True)
        staged.rename(folder / CALIBRATION)
