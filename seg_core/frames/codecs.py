"""JPEG, PNG and their kin, to and from arrays."""

import io
import warnings

import cv2
import numpy as np
from PIL import Image

from seg_core.arrays import Pixels
from seg_core.errors import FrameError
from seg_core.frames.limits import check_frame_size

FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM")


def open_picture(data: bytes | memoryview) -> Image.Image:
    """Read the header alone, so that an oversized picture is refused before it is unpacked."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            picture = Image.open(io.BytesIO(data), formats=FORMATS)
    except Image.DecompressionBombError:
        raise FrameError("The picture is far over the size limit. Scale it down first.") from None
    except (OSError, ValueError):
        raise FrameError(f"The data is damaged or not a picture. Use one of {', '.join(FORMATS)}.") from None
    check_frame_size(*picture.size)
    return picture


def decode_picture(data: bytes | memoryview, flags: int) -> Pixels:
    """Decode as `cv2.imdecode` does with these flags: colour comes in BGR order."""
    kind = open_picture(data).format
    # OpenCV 4 fills the missing part of a cut-off JPEG with grey. Image data never holds these markers.
    content = bytes(data)
    cut_short = kind == "JPEG" and content.find(b"\xff\xd9", content.rfind(b"\xff\xda")) < 0
    pixels = None if cut_short else cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if pixels is None:
        raise FrameError(f"The {kind} data is damaged or cut short. Copy or record it again.")
    return pixels


def encode_jpeg(rgb: Pixels, quality: int = 90) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def encode_png(grey: Pixels) -> bytes:
    return cv2.imencode(".png", grey)[1].tobytes()
