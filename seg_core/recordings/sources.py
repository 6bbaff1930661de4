"""Pictures, folders, videos and the demo drive, behind one interface."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from seg_core.arrays import Pixels
from seg_core.errors import SegError
from seg_core.frames.camera import Camera
from seg_core.recordings.images import IMAGE_SUFFIXES, by_stem, list_images, read_rgb
from seg_core.recordings.video import VideoReader


@dataclass(frozen=True)
class Frame:
    name: str
    """The file's stem, or a six-digit frame number."""
    read: Callable[[], Pixels]
    """Apart from iteration, so that a player can skip a bad picture and carry on."""


@dataclass(frozen=True)
class Recording:
    frames: Callable[[], Iterator[Frame]]
    """Each call starts from the beginning."""
    length: int | None
    """For a video, an estimate."""
    fps: float | None = None
    """None for pictures."""
    camera: Camera | None = None
    caption: str = ""
    """What every overlay of it must say."""


def open_recording(path: Path) -> Recording:
    if not path.exists():
        raise SegError(f"{path} does not exist. Give a picture, a folder of pictures or a video.")
    if path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES:
        pictures = by_stem(list_images(path) if path.is_dir() else [path])
        return Recording(lambda: (Frame(stem, partial(read_rgb, p)) for stem, p in pictures.items()), len(pictures))
    video = VideoReader(path)

    def frames() -> Iterator[Frame]:
        for number, rgb in enumerate(video):
            yield Frame(f"{number:06d}", rgb.view)

    return Recording(frames, video.estimated_frames or None, video.fps)


def demo_recording() -> Recording:
    # Only the demo should wait for the renderer to load.
    from seg_core.scenes.drive import DemoDrive

    drive = DemoDrive()

    def render(number: int) -> Pixels:
        return drive.view(number).rgb

    def frames() -> Iterator[Frame]:
        return (Frame(f"{number:06d}", partial(render, number)) for number in range(len(drive)))

    return Recording(frames, len(drive), drive.fps, drive.camera, "Rendered scene, not camera footage")
