"""Camera messages read straight from their serialised form.

A frame that is skipped then costs nothing, and the pixels of one that is used are never copied.
"""

import struct
from dataclasses import dataclass

from seg_core.errors import FrameError
from seg_core.frames.encodings import CompressedImage, RawImage

_ENCAPSULATION_BYTES = 4


@dataclass(frozen=True)
class CameraMessage:
    seconds: int
    nanoseconds: int
    frame_id: str
    image: RawImage | CompressedImage

    @property
    def stamp_ns(self) -> int:
        return self.seconds * 10**9 + self.nanoseconds


class _Reader:
    def __init__(self, message: bytes) -> None:
        if message[:2] not in (b"\0\0", b"\0\1"):
            raise FrameError("The message is not in the CDR form of ROS 2. Check the camera's middleware.")
        self.order = "<" if message[1] else ">"
        self.body = memoryview(message)[_ENCAPSULATION_BYTES:]
        self.offset = 0

    def take(self, count: int) -> memoryview:
        self.offset += count
        if self.offset > len(self.body):
            raise FrameError("The message is cut short. Check that the topic carries camera images.")
        return self.body[self.offset - count : self.offset]

    def number(self, code: str = "I") -> int:
        size = struct.calcsize(self.order + code)
        self.offset += -self.offset % size
        return int(struct.unpack(self.order + code, self.take(size))[0])

    def sequence(self) -> memoryview:
        return self.take(self.number())

    def text(self) -> str:
        return str(self.sequence()[:-1], "utf-8", "replace")


def read_camera_message(message: bytes, compressed: bool) -> CameraMessage:
    """Parse a sensor_msgs Image, or a CompressedImage."""
    reader = _Reader(message)
    header = reader.number("i"), reader.number(), reader.text()
    if compressed:
        return CameraMessage(*header, CompressedImage(reader.text(), reader.sequence()))
    height, width = reader.number(), reader.number()
    image = RawImage(width, height, reader.text(), bool(reader.number("B")), reader.number(), reader.sequence())
    return CameraMessage(*header, image)
