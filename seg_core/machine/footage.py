"""The frames to try a model on. Noise would not do: the mask takes longer the more boundaries it has."""

from pathlib import Path

from seg_core.arrays import Pixels, Size
from seg_core.recordings.sampling import spread_frames
from seg_core.recordings.sources import demo_recording, open_recording

_COUNT, _REACH = 4, 240


def trial_frames(source: Path | None, size: Size | None = None) -> list[Pixels]:
    """From a picture, a folder or a video; without one, from the demo drive."""
    return spread_frames(open_recording(source) if source else demo_recording(), _COUNT, size, _REACH)
