"""Outputs appear whole or not at all, and replace nothing unasked."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seg_core.errors import SegError

_MANIFEST = ".seg-outputs"


def refuse_existing(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise SegError(f"{path} already exists. Choose another output, or pass --overwrite to replace it.")


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    # A rename is atomic only within one file system. Missing folders are made last, so a failure leaves none.
    home = next(parent for parent in path.absolute().parents if parent.exists())
    if not home.is_dir() or not os.access(home, os.W_OK):
        raise SegError(f"{home} is {'read-only' if home.is_dir() else 'a file'}. Give a writable folder as the output.")
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=home) as scratch:
        yield Path(scratch)


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """Yield a path to write; it becomes `path` if the block succeeds."""
    with _scratch_beside(path) as scratch:
        staged = scratch / path.name
        yield staged
        with staged.open("rb") as written:
            os.fsync(written.fileno())
        path.parent.mkdir(parents=True, exist_ok=True)
        staged.replace(path)


def _files_in(folder: Path, names: list[str]) -> set[str]:
    paths = [path for name in names for path in (folder / name, *(folder / name).rglob("*"))]
    return {str(path.relative_to(folder)) for path in paths if path.is_file() and not path.name.startswith(".")}


def _refuse_replacing(folder: Path, names: list[str], overwrite: bool) -> None:
    manifest = folder / _MANIFEST
    ours = set(manifest.read_text(errors="surrogateescape").splitlines()) if manifest.is_file() else set()
    # A data set's own labels often lie in a folder called masks, too.
    if foreign := _files_in(folder, names) - ours:
        raise SegError(f"{folder / min(foreign)} already exists, and seg did not write it. Choose another output.")
    for name in names:
        refuse_existing(folder / name, overwrite)


@contextmanager
def staged_outputs(folder: Path, names: list[str], overwrite: bool) -> Iterator[Path]:
    """Yield a folder to fill with `names`, which move into `folder` if the block succeeds.

    Only files that an earlier call wrote are ever replaced.
    """
    _refuse_replacing(folder, names, overwrite)
    with _scratch_beside(folder / _MANIFEST) as scratch:
        new, old = scratch / "new", scratch / "old"
        new.mkdir()
        old.mkdir()
        yield new
        (new / _MANIFEST).write_text("\n".join(sorted(_files_in(new, names))), errors="surrogateescape")
        _refuse_replacing(folder, names, overwrite)  # Another run may have finished meanwhile.
        folder.mkdir(parents=True, exist_ok=True)
        for name in [*names, _MANIFEST]:
            if (folder / name).exists():
                (folder / name).rename(old / name)
            if (new / name).exists():
                (new / name).rename(folder / name)
