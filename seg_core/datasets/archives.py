"""Data sets in zip files, as labelling tools export them."""

import atexit
import shutil
import tempfile
import zipfile
import zlib
from functools import cache
from pathlib import Path, PureWindowsPath

from seg_core.errors import SegError

MAX_ZIP_FILES = 200_000
MAX_ZIP_BYTES = 16 * 2**30
MAX_ZIP_RATIO = 100
_ALWAYS_ALLOWED_BYTES = 64 * 2**20


def _check(path: Path, members: list[zipfile.ZipInfo]) -> None:
    # zipfile stops at a member's declared size, so the sum can be trusted.
    size = sum(member.file_size for member in members)
    limit = min(MAX_ZIP_BYTES, max(_ALWAYS_ALLOWED_BYTES, MAX_ZIP_RATIO * path.stat().st_size))
    if size > limit or len(members) > MAX_ZIP_FILES:
        raise SegError(
            f"{path} unpacks to {len(members)} files and {size // 2**20} MiB, over the limit of {MAX_ZIP_FILES} files "
            f"and {limit // 2**20} MiB. If you trust it, unpack it and give the folder."
        )
    for member in members:
        if (name := PureWindowsPath(member.filename)).anchor or ".." in name.parts:
            raise SegError(f"{path} holds '{member.filename}', which lies outside it. Export it again.")


def unpack(path: Path) -> Path:
    """Into a temporary folder that lasts as long as this process."""
    return _unpack(path.absolute(), path.stat().st_mtime_ns, path.stat().st_size)


@cache
def _unpack(path: Path, *_version: int) -> Path:
    scratch = Path(tempfile.mkdtemp(prefix="seg-"))
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    try:
        with zipfile.ZipFile(path) as archive:
            _check(path, archive.infolist())
            for member in archive.infolist():
                member.filename = member.filename.replace("\\", "/")  # As Windows PowerShell writes them.
                archive.extract(member, scratch / path.name)
    except SegError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise SegError(f"{path} cannot be unpacked ({error}). Export it again, or give the unpacked folder.") from None
    return scratch / path.name
