"""The pixels of sensor_msgs/Image and CompressedImage, as RGB."""

import re
from dataclasses import dataclass

import cv2
import numpy as np

from seg_core.arrays import Pixels
from seg_core.errors import FrameError
from seg_core.frames.codecs import decode_picture, open_picture
from seg_core.frames.limits import check_frame_size
from seg_core.frames.sensor import Sensor, develop


@dataclass(frozen=True)
class _Encoding:
    channels: int
    bits: int
    to_rgb: int | None
    colour_tile: list[str] | None = None
    """Set where the values are sensor counts."""


def _encodings() -> dict[str, _Encoding]:
    plain = {
        "rgb": ("rgb", None),
        "bgr": ("bgr", cv2.COLOR_BGR2RGB),
        "rgba": ("rgbg", cv2.COLOR_RGBA2RGB),
        "bgra": ("bgrg", cv2.COLOR_BGRA2RGB),
        "mono": ("g", cv2.COLOR_GRAY2RGB),
    }
    # OpenCV names a pattern after the second row and column, so each name looks wrong.
    bayer = {
        "rggb": cv2.COLOR_BayerBG2RGB,
        "bggr": cv2.COLOR_BayerRG2RGB,
        "gbrg": cv2.COLOR_BayerGR2RGB,
        "grbg": cv2.COLOR_BayerGB2RGB,
    }
    table = {}
    for bits in (8, 16):
        for name, (colours, code) in plain.items():
            table[f"{name}{bits}"] = _Encoding(len(colours), bits, code, [colours] if bits == 16 else None)
        for name, code in bayer.items():
            table[f"bayer_{name}{bits}"] = _Encoding(1, bits, code, [name[:2], name[2:]])
    table["yuv422"] = table["uyvy"] = _Encoding(2, 8, cv2.COLOR_YUV2RGB_UYVY)
    table["yuv422_yuy2"] = table["yuyv"] = _Encoding(2, 8, cv2.COLOR_YUV2RGB_YUY2)
    return table


_INTERLEAVED = _encodings()
_YUV420 = {"nv12": cv2.COLOR_YUV2RGB_NV12, "nv21": cv2.COLOR_YUV2RGB_NV21}
ENCODINGS = (*_INTERLEAVED, *_YUV420, "nv24")
_FINISHED_COLOUR = ("rgb", "bgr", "yuv", "uyvy", "yuyv", "nv")

# BT.601 with studio levels, as OpenCV uses for the other YUV layouts. It has no code for nv24.
_YUV_MATRIX = np.array([[1.164, 0, 1.596], [1.164, -0.391, -0.813], [1.164, 2.018, 0]])
_YUV_TO_RGB = np.column_stack([_YUV_MATRIX, -_YUV_MATRIX @ [16, 128, 128]])


@dataclass(frozen=True)
class RawImage:
    width: int
    height: int
    encoding: str
    is_bigendian: bool
    step: int
    data: bytes | memoryview

    def to_rgb(self, sensor: Sensor) -> Pixels:
        """The result may be a read-only view of `data`."""
        check_frame_size(self.width, self.height)
        name = _resolve(self.encoding, sensor)
        if name in _YUV420:
            self._require_even(self.width, self.height)
            return cv2.cvtColor(self._rows(self.height * 3 // 2, self.width), _YUV420[name])
        if name == "nv24":
            return self._nv24_to_rgb()
        encoding = _INTERLEAVED[name]
        if encoding.channels == 2:
            self._require_even(self.width)
        values = self._rows(self.height, self.width * encoding.channels * encoding.bits // 8)
        if encoding.bits == 16:
            values = np.ascontiguousarray(values).view(">u2" if self.is_bigendian else "<u2")
            values = np.require(values, np.uint16, "A")
        return _convert(values.reshape(self.height, self.width, encoding.channels), encoding, sensor)

    def _rows(self, rows: int, row_bytes: int) -> Pixels:
        frame = f"The {self.width}x{self.height} {self.encoding} frame"
        if self.step < row_bytes:
            raise FrameError(f"{frame} has step {self.step}, but a row needs {row_bytes} bytes. Check the driver.")
        if len(self.data) < rows * self.step:
            raise FrameError(f"{frame} has {len(self.data)} bytes, but needs {rows * self.step}. Check the driver.")
        return np.frombuffer(self.data, np.uint8, rows * self.step).reshape(rows, self.step)[:, :row_bytes]

    def _require_even(self, *sides: int) -> None:
        if any(side % 2 for side in sides):
            raise FrameError(f"A {self.encoding} frame cannot be {self.width}x{self.height}. Use an even size.")

    def _nv24_to_rgb(self) -> Pixels:
        luma = self._rows(3 * self.height, self.width)[: self.height]
        chroma = self._rows(3 * self.height, self.step)[self.height :].reshape(self.height, self.step, 2)
        return cv2.transform(np.dstack([np.maximum(luma, 16), chroma[:, : self.width]]), _YUV_TO_RGB)


@dataclass(frozen=True)
class CompressedImage:
    format: str
    data: bytes | memoryview

    def to_rgb(self, sensor: Sensor) -> Pixels:
        if "compresseddepth" in self.format.lower():
            raise FrameError(f"'{self.format}' is the compressedDepth transport. Subscribe to the colour camera.")
        values = np.atleast_3d(decode_picture(self.data, cv2.IMREAD_UNCHANGED))
        if values.dtype not in (np.uint8, np.uint16):
            raise FrameError(f"The '{self.format}' frame holds {values.dtype} values. Use 8 or 16 bits.")
        source, stored = self._encoding_names()
        bits, channels = 8 * values.itemsize, values.shape[2]
        if source and not stored and not source.startswith(_FINISHED_COLOUR):
            # The publisher stored the camera's values as they were: a mosaic, grey, or a nameless type.
            source = _resolve(source, sensor)
            if (encoding := _INTERLEAVED[source]).channels == channels:
                return _convert(values, _INTERLEAVED[source.replace(str(encoding.bits), str(bits))], sensor)
        order = "bgr" if (stored or source or "bgr").startswith("bgr") else "rgb"
        name = {1: "mono", 3: order, 4: f"{order}a"}[channels]
        return _convert(values, _INTERLEAVED[f"{name}{bits}"], sensor)

    def lost_colour(self) -> bool:
        """Whether a colour camera's picture was stored as grey."""
        source, stored = self._encoding_names()
        had_colour = source.startswith(_FINISHED_COLOUR) or (source.startswith("bayer") and bool(stored))
        return had_colour and open_picture(self.data).mode in ("L", "I", "I;16")

    def _encoding_names(self) -> tuple[str, str]:
        """From `<camera's encoding>; <codec> compressed <stored encoding>`. Either may be absent."""
        match = re.fullmatch(r"\s*(\w+)\s*;\s*\w+(?:\s+compressed)?\s*(\w*)\s*", self.format[:200].lower())
        return (match[1], match[2]) if match else ("", "")


def _resolve(declared: str, sensor: Sensor) -> str:
    name = declared.strip().lower()
    if name in ENCODINGS:
        return name
    if nameless := re.fullmatch(r"(8|16)uc([1-4])", name):
        layout = int(nameless[1]), int(nameless[2])
        fitting = [key for key, encoding in _INTERLEAVED.items() if (encoding.bits, encoding.channels) == layout]
        if sensor.assume_encoding.lower() in fitting:
            return sensor.assume_encoding.lower()
        if fitting:
            raise FrameError(
                f"The encoding {declared} does not say what its channels are. "
                f"If this is a camera picture, set sensor.assume_encoding to one of: {', '.join(fitting)}."
            )
    raise FrameError(f"The encoding '{declared[:40]}' is not supported. Use one of: {', '.join(ENCODINGS)}.")


def _convert(values: Pixels, encoding: _Encoding, sensor: Sensor) -> Pixels:
    if encoding.colour_tile:
        if len(encoding.colour_tile) == 2 and min(values.shape[:2]) < 3:
            raise FrameError("A Bayer frame must be at least 3x3 pixels. Check the driver.")
        # Before demosaicing there are a third as many values to look up.
        values = develop(values, encoding.colour_tile, sensor)
    return values if encoding.to_rgb is None else cv2.cvtColor(values, encoding.to_rgb)
