"""The frames that the benchmarks run on."""

from pathlib import Path

from seg_core.arrays import Pixels, Size
from seg_core.recordings.sampling import spread_frames
from seg_core.recordings.sources import open_recording


def sample_frames(footage: Path, size: Size, count: int) -> list[Pixels]:
    return spread_frames(open_recording(footage), count, size)
