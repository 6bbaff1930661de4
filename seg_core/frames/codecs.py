"""JPEG, PNG and their kin, to and from arrays."""

import contextlib
import io
import re
import warnings

import cv2
import numpy as np
import simplejpeg
from PIL import Image, ImageFile

from seg_core.arrays import Pixels
from seg_core.errors import FrameError
from seg_core.frames.limits import check_frame_size

FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM")
_ORIENTATION_TAG = 0x0112
_LOST_JPEG_DATA = re.compile(r"premature end|bad Huffman|instead of RST|\d{3,} extraneous", re.IGNORECASE)


def open_picture(data: bytes | memoryview) -> ImageFile.ImageFile:
    """Read the header alone, so that an oversized picture is refused before it is unpacked."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            picture = Image.open(io.BytesIO(data), formats=FORMATS)
    except Image.DecompressionBombError:
        raise FrameError("The picture is far over the size limit. Scale it down first.") from None
    except (OSError, ValueError):
        raise FrameError(f"The data is damaged or not a picture. Use one of {', '.join(FORMATS)}.") from None
    check_frame_size(*picture.size)
    return picture


def _decode_jpeg(data: bytes | memoryview, colours: str) -> Pixels:
    """OpenCV would fill the missing part of a JPEG with grey, and call that success."""
    try:
        pixels: Pixels = simplejpeg.decode_jpeg(data, colours, strict=True)
    except ValueError as complaint:
        if _LOST_JPEG_DATA.search(str(complaint)):
            raise
        # The others are harmless, such as the few spare bytes that many webcams add.
        pixels = simplejpeg.decode_jpeg(data, colours, strict=False)
    return pixels


def decode_picture(data: bytes | memoryview, flags: int) -> Pixels:
    """Decode as `cv2.imdecode` does with IMREAD_COLOR or IMREAD_UNCHANGED: colour comes in BGR order."""
    picture, unchanged = open_picture(data), flags == cv2.IMREAD_UNCHANGED
    with contextlib.suppress(OSError, SyntaxError, ValueError):
        if picture.format in ("JPEG", "MPO"):
            stored = _decode_jpeg(data, "GRAY" if unchanged and picture.mode == "L" else "BGR")
            if unchanged or picture.getexif().get(_ORIENTATION_TAG, 1) == 1:
                return stored
        picture.verify()
        if (pixels := cv2.imdecode(np.frombuffer(data, np.uint8), flags)) is not None:
            return pixels
    raise FrameError(f"The {picture.format} data is damaged or cut short. Copy or record it again.")


def encode_jpeg(rgb: Pixels, quality: int = 90) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def encode_png(grey: Pixels) -> bytes:
    return cv2.imencode(".png", grey)[1].tobytes()
