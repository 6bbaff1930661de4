"""The text files that hold labels and class lists."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from seg_core.errors import SegError

MAX_TEXT_BYTES = 16 * 2**20
MAX_JSON_BYTES = 2**30


def _read(path: Path, limit: int) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise SegError(f"{path} is over the limit of {limit // 2**20} MiB. Divide the data set.")
        return path.read_bytes()
    except OSError as error:
        raise SegError(f"{path}: {error.strerror}. Check the path and its permissions.") from None


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are neither blank nor comments, stripped, with their numbers."""
    data = _read(path, MAX_TEXT_BYTES)
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeError:
        raise SegError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    lines = enumerate((line.strip() for line in text.splitlines()), 1)
    return [(number, line) for number, line in lines if line.strip(",; \t") and not line.startswith("#")]


@contextmanager
def reading(path: Path, part: str) -> Iterator[None]:
    """Names the part of a JSON file that lacks a field, or has one of the wrong kind."""
    try:
        yield
    except (KeyError, ValueError, TypeError, AttributeError, OverflowError, OSError) as error:
        if type(error) is SegError:
            raise
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise SegError(f"{path}: cannot read {part}: {cause}. Correct it, or export the labels again.") from None


def as_name(value: Any) -> str:
    if not isinstance(value, str | int) or not str(value).strip():
        raise ValueError("a class has no name")
    return str(value)


def read_json(path: Path) -> Any:
    data = _read(path, MAX_JSON_BYTES)
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise SegError(f"{path} is not valid JSON in UTF-8 ({error}). Export it again.") from None
