"""Image messages, read and written in their serialised form.

A frame that is skipped then costs nothing, and pixels are not copied into and out of message objects.
"""

import struct
from dataclasses import dataclass

import numpy as np

from seg_core.arrays import Pixels
from seg_core.errors import FrameError
from seg_core.frames.encodings import CompressedImage, RawImage

_LITTLE_ENDIAN = b"\0\1\0\0"


@dataclass(frozen=True)
class Header:
    seconds: int
    nanoseconds: int
    frame_id: str

    @classmethod
    def at(cls, stamp_ns: int, frame_id: str = "") -> "Header":
        return cls(stamp_ns // 10**9, stamp_ns % 10**9, frame_id)

    @property
    def stamp_ns(self) -> int:
        return self.seconds * 10**9 + self.nanoseconds


@dataclass(frozen=True)
class CameraMessage:
    header: Header
    image: RawImage | CompressedImage


class _Reader:
    def __init__(self, message: bytes) -> None:
        if message[:2] not in (b"\0\0", b"\0\1"):
            raise FrameError("The message is not in the CDR form of ROS 2. Check the camera's middleware.")
        self.order = "<" if message[1] else ">"
        self.body = memoryview(message)[len(_LITTLE_ENDIAN) :]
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
    header = Header(reader.number("i"), reader.number(), reader.text())
    if compressed:
        return CameraMessage(header, CompressedImage(reader.text(), reader.sequence()))
    height, width = reader.number(), reader.number()
    image = RawImage(width, height, reader.text(), bool(reader.number("B")), reader.number(), reader.sequence())
    return CameraMessage(header, image)


def write_image(header: Header, pixels: Pixels) -> bytes:
    """A sensor_msgs Image: mono8 or rgb8, with unpadded rows."""
    height, width = pixels.shape[:2]
    frame_id, encoding = header.frame_id.encode() + b"\0", b"mono8\0" if pixels.ndim == 2 else b"rgb8\0"
    # Zeros pad each text to four bytes. The first after the encoding is is_bigendian.
    layout = f"<iII{len(frame_id) + -len(frame_id) % 4}sIII8sII"
    start = (header.seconds, header.nanoseconds, len(frame_id), frame_id)
    fields = struct.pack(layout, *start, height, width, len(encoding), encoding, pixels.size // height, pixels.size)
    return b"".join([_LITTLE_ENDIAN, fields, np.ravel(pixels).data])
