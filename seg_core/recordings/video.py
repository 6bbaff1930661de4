"""Video files, read and written."""

from collections.abc import Iterator
from pathlib import Path

import cv2

from seg_core.arrays import Pixels, size_of
from seg_core.errors import SegError
from seg_core.frames.limits import check_frame_size

_FALLBACK_FPS = 25.0
# Many containers only estimate their frame count, from a duration that includes the sound.
_LENGTH_SLACK_SECONDS, _LENGTH_SLACK_SHARE = 0.25, 0.02
_PROBES_PAST_THE_END = 100


class VideoReader:
    def __init__(self, path: Path) -> None:
        self.path = path
        capture = self._open()
        fps = capture.get(cv2.CAP_PROP_FPS)
        self.fps = fps if 0 < fps <= 1000 else _FALLBACK_FPS
        self.stated_frames = max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))

    def _open(self) -> cv2.VideoCapture:
        # An absolute path cannot be taken for a URL or a device.
        capture = cv2.VideoCapture(str(self.path.resolve()), cv2.CAP_FFMPEG)
        # FFmpeg would also play a text file, as ANSI art.
        if not capture.isOpened() or capture.get(cv2.CAP_PROP_FOURCC) == cv2.VideoWriter.fourcc(*"ansi"):
            raise SegError(f"{self.path} is damaged, or is not a video or a picture. Check that it plays.")
        check_frame_size(int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)))
        return capture

    def __iter__(self) -> Iterator[Pixels]:
        capture, count, seconds = self._open(), 0, 0.0
        while (bgr := capture.read()[1]) is not None:
            count += 1
            seconds = max(seconds, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
            yield cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB, dst=bgr)
        # OpenCV reports damage and the end of the file alike.
        expected = self.stated_frames / self.fps * (1 - _LENGTH_SLACK_SHARE) - _LENGTH_SLACK_SECONDS
        ended_early = max(count / self.fps, seconds + 1 / self.fps) < expected
        if not count or ended_early or any(capture.grab() for _ in range(_PROBES_PAST_THE_END)):
            raise SegError(
                f"{self.path} is damaged or cut short after {count} of {self.stated_frames} frames. "
                "Copy it again, or keep the intact part: ffmpeg -i VIDEO -an repaired.mp4"
            )


class VideoWriter:
    """MPEG-4, at the size of the first frame. Use it in a `with` block."""

    def __init__(self, path: Path, fps: float) -> None:
        self._path, self._fps = path, fps
        self._writer: cv2.VideoWriter | None = None
        self._frames = 0

    def write(self, rgb: Pixels) -> None:
        if self._writer is None:
            self._writer = cv2.VideoWriter(str(self._path), cv2.VideoWriter.fourcc(*"mp4v"), self._fps, size_of(rgb))
        self._writer.write(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
        self._frames += 1

    def __enter__(self) -> "VideoWriter":
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if self._writer is None:
            return
        self._writer.release()
        # OpenCV says nothing when a write fails.
        if error_type is None and cv2.VideoCapture(str(self._path)).get(cv2.CAP_PROP_FRAME_COUNT) != self._frames:
            raise SegError(f"{self._path.name} could not be written. Free some disk space, or pass --no-overlays.")
