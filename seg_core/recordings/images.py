"""Picture files and folders of them."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from seg_core.arrays import Mask, Pixels
from seg_core.errors import FrameError, SegError
from seg_core.frames.codecs import decode_picture, open_picture

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
_UNREADABLE_SUFFIXES = (".heic", ".heif", ".avif", ".gif", ".jxl", ".dng")


def list_images(folder: Path) -> list[Path]:
    """The folder's pictures in natural order: frame2 comes before frame10."""
    if not folder.is_dir():
        raise SegError(f"{folder} is not a folder. Check the path.")
    return pictures_among([p for p in folder.iterdir() if not p.name.startswith(".") and not p.is_dir()], folder)


def pictures_among(files: list[Path], folder: Path) -> list[Path]:
    paths = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
    if not paths:
        raise SegError(f"{folder} holds no pictures ({', '.join(IMAGE_SUFFIXES)}). Give the folder they are in.")
    if unreadable := [path for path in files if path.suffix.lower() in _UNREADABLE_SUFFIXES]:
        text = "Skipping %d pictures such as %s. Convert them to JPEG or PNG."
        logging.getLogger(__name__).warning(text, len(unreadable), unreadable[0])
    return sorted(paths, key=natural_order)


def natural_order(path: Path | str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(path)), str(path)


def spread(count: int, wanted: int) -> list[int]:
    """Up to `wanted` indices, evenly apart."""
    return [int(index) for index in np.linspace(0, count - 1, min(count, wanted))]


def by_stem(paths: list[Path]) -> dict[str, Path]:
    named: dict[str, Path] = {}
    for path in paths:
        if named.setdefault(path.stem, path) != path:
            raise SegError(f"{named[path.stem]} and {path.name} would share one mask name. Rename one of them.")
    return named


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (FrameError, OSError) as error:
        raise FrameError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def read_rgb(path: Path) -> Pixels:
    """The picture as a viewer shows it: upright, 8-bit, without alpha."""
    with _naming(path):
        bgr = decode_picture(path.read_bytes(), cv2.IMREAD_COLOR)
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB, dst=bgr)


def read_label(path: Path) -> Image.Image:
    """A label picture as it is stored, be it grey, palette or colour."""
    with _naming(path):
        picture = open_picture(path.read_bytes())
        if picture.format != "PNG":
            raise FrameError(f"Labels must be PNG, which keeps every id exact, not {picture.format}.")
        try:
            picture.load()
        except (OSError, SyntaxError, ValueError):
            raise FrameError("The PNG data is damaged or cut short. Copy or export it again.") from None
        return picture


def read_ids(path: Path) -> Mask:
    """A label picture's ids. A palette PNG gives its indices, not its colours."""
    picture = read_label(path)
    if picture.mode not in ("L", "P"):
        raise FrameError(f"{path}: Labels must be 8-bit class ids (grey or palette PNG), not {picture.mode}.")
    return np.array(picture)
