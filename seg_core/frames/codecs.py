"""JPEG, PNG and their kin, to and from arrays."""

import io
import warnings

import cv2
import numpy as np
from PIL import Image, ImageFile

from seg_core.arrays import Pixels
from seg_core.errors import FrameError
from seg_core.frames.limits import check_frame_size

FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM")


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


def _is_whole(picture: ImageFile.ImageFile, content: bytes) -> bool:
    if picture.format in ("JPEG", "MPO") and picture.fp:
        # OpenCV 4 fills a cut-off JPEG with grey. Pillow stops at the image data, which ends in this marker.
        return content.find(b"\xff\xd9", picture.fp.tell()) >= 0
    try:
        picture.verify()
    except (OSError, SyntaxError):
        return False
    return True


def decode_picture(data: bytes | memoryview, flags: int) -> Pixels:
    """Decode as `cv2.imdecode` does with these flags: colour comes in BGR order."""
    content = bytes(data)
    picture = open_picture(content)
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), flags) if _is_whole(picture, content) else None
    if pixels is None:
        raise FrameError(f"The {picture.format} data is damaged or cut short. Copy or record it again.")
    return pixels


def encode_jpeg(rgb: Pixels, quality: int = 90) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def encode_png(grey: Pixels) -> bytes:
    return cv2.imencode(".png", grey)[1].tobytes()
