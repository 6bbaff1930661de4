"""The frames that the benchmarks run on."""

from itertools import islice
from pathlib import Path

from seg_core.arrays import Pixels, Size
from seg_core.inference.sizes import resize_frame
from seg_core.recordings.sources import open_recording


def sample_frames(footage: Path, size: Size, count: int) -> list[Pixels]:
    """Up to `count` frames, spread over a video or a folder."""
    recording = open_recording(footage)
    step = max(1, (recording.length or 0) // count)
    return [resize_frame(frame.read(), size) for frame in islice(recording.frames(), 0, step * count, step)]
