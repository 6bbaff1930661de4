"""Video files, read and written."""

import logging
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import av.logging
import cv2
import numpy as np
from av.container import InputContainer, OutputContainer

from seg_core.arrays import Pixels
from seg_core.errors import SegError
from seg_core.frames.limits import check_frame_size
from seg_core.inference.sizes import resize_frame

_FALLBACK_FPS = 25

# Damage gets our one message, without FFmpeg's own.
logging.getLogger("libav").addHandler(logging.NullHandler())


class VideoReader:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as container:
            stream = container.streams.video[0]
            check_frame_size(stream.codec_context.width or 1, stream.codec_context.height or 1)
            self.fps = float(stream.guessed_rate or _FALLBACK_FPS)
            self.estimated_frames = round((container.duration or 0) / av.time_base * self.fps)

    def _open(self) -> InputContainer:
        refusal = SegError(f"{self.path} is damaged, or is not a video or a picture. Check that it plays.")
        try:
            # A playlist could otherwise name a URL.
            options = {"protocol_whitelist": "file"}
            container = av.open(str(self.path.resolve()), container_options=options)
        except av.FFmpegError:
            raise refusal from None
        # FFmpeg would also play a text file, as ANSI art.
        if container.format.name == "tty" or not (container.streams.video and container.streams.video[0].codec_context):
            container.close()
            raise refusal
        return container

    def __iter__(self) -> Iterator[Pixels]:
        """Upright frames. Damage is an error, since every later frame would get the wrong number."""
        count = 0
        with self._open() as container:
            decoder = container.streams.video[0].codec_context
            # Decoder threads that log would wait for the interpreter lock, which closing holds.
            decoder.thread_count = 1
            if decoder.name == "mjpeg":
                # It marks no frame as corrupt. For other codecs, this option also rejects harmless oddities.
                decoder.options = {"err_detect": "explode"}
            for packet in _packets(container):
                try:
                    if packet is None or packet.is_corrupt:
                        raise self._damage(count)
                    frames = packet.decode()
                except av.FFmpegError:
                    # A recording may begin between two key frames.
                    if count:
                        raise self._damage(count) from None
                    continue
                for frame in frames:
                    if frame.is_corrupt:
                        raise self._damage(count)
                    check_frame_size(frame.width, frame.height)
                    yield np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90)))
                    count += 1
        if not count:
            raise self._damage(count)

    def _damage(self, count: int) -> SegError:
        return SegError(
            f"{self.path} is damaged or cut short after {count} frames. "
            "Copy it again, or keep what is intact: ffmpeg -i VIDEO -an repaired.mp4"
        )


def _packets(container: InputContainer) -> "Iterator[av.Packet[av.VideoStream] | None]":
    """None stands for damage. Some containers skip over it, and tell only the log."""
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    packets = container.demux(container.streams.video[0])
    while True:
        try:
            with av.logging.Capture() as log:
                packet = next(packets)
        except StopIteration:
            return
        except av.FFmpegError:
            packet = None
        yield None if any(source == container.format.name for _, source, _ in log) else packet


class VideoWriter:
    """H.264, at the size of the first frame. Use it in a `with` block."""

    def __init__(self, path: Path, fps: float) -> None:
        self._path, self._rate = path, Fraction(fps).limit_denominator(1001)
        self._container: OutputContainer | None = None

    def write(self, rgb: Pixels) -> None:
        if self._container is None:
            self._container = av.open(str(self._path), "w")
            self._stream = self._container.add_stream("h264", self._rate, {"preset": "ultrafast"})
            # Colour is stored at half resolution, so the sides must be even.
            self._size = (rgb.shape[1] + 1) // 2 * 2, (rgb.shape[0] + 1) // 2 * 2
            self._stream.codec_context.width, self._stream.codec_context.height = self._size
        planes: Pixels = cv2.cvtColor(resize_frame(rgb, self._size), cv2.COLOR_RGB2YUV_I420)
        frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
        self._container.mux(self._stream.encode(frame))

    def __enter__(self) -> "VideoWriter":
        return self

    def __exit__(self, *_: object) -> None:
        if self._container is not None:
            with self._container:
                self._container.mux(self._stream.encode())
