"""What a picture's file name says about where it came from."""

import re
from datetime import datetime, timezone
from pathlib import Path

_ROBOFLOW_ENDING = re.compile(r"(_(jpe?g|png|bmp|webp|tiff?))?\.rf\..*", re.IGNORECASE)
_LABEL_STUDIO_START = re.compile(r"^(?=\d*[a-f])[0-9a-f]{8}-")
_DATE_AND_TIME = re.compile(r"(?<!\d)(20\d\d)" + r"[-_.: T]?(\d\d)" * 5)
_UNIX_TIME = re.compile(r"(?<![^\W_])([12]\d{9})(?:\d{3}){0,3}(?![^\W_])")


def is_from_roboflow(path: Path) -> bool:
    return _ROBOFLOW_ENDING.search(path.stem) is not None


def source_name(path: Path) -> str:
    """The stem that the picture had before a labelling tool added its own marks."""
    return _LABEL_STUDIO_START.sub("", _ROBOFLOW_ENDING.sub("", path.stem))


def time_taken(path: Path) -> float | None:
    """In seconds, from a name such as IMG_20240131_154500 or 1706715900123."""
    name = source_name(path)
    if unix := _UNIX_TIME.search(name):
        return float(unix[1])
    if not (written := _DATE_AND_TIME.search(name)):
        return None
    try:
        moment = datetime.strptime(" ".join(written.groups()), "%Y %m %d %H %M %S")
    except ValueError:
        return None
    return moment.replace(tzinfo=timezone.utc).timestamp()
