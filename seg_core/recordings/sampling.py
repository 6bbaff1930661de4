"""A few frames that stand for a recording."""

from itertools import islice

from seg_core.arrays import Pixels, Size, size_of
from seg_core.inference.sizes import resize_frame
from seg_core.recordings.sources import Recording


def spread_frames(recording: Recording, count: int, size: Size | None = None, reach: int | None = None) -> list[Pixels]:
    """Up to `count` frames, evenly spaced, at `size` or else the first one's.

    `reach` keeps to that many frames from the start, since a video must be decoded all the way to the last one.
    """
    length = recording.length or 0
    step = max(1, min(length, reach or length) // count)
    frames: list[Pixels] = []
    for frame in islice(recording.frames(), 0, step * (count - 1) + 1, step):
        rgb = frame.read()
        size = size or size_of(rgb)
        frames.append(resize_frame(rgb, size))
    return frames
