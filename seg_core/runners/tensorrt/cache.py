"""Engines on disk: built once for a GPU, checked, and never seen half-written."""

import fcntl
import hashlib
import os
import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnx

from seg_core import __version__
from seg_core.errors import SegError
from seg_core.files import staged_file
from seg_core.runners.availability import Precision
from seg_core.runners.base import Activity
from seg_core.runners.tensorrt.building import Build
from seg_core.runners.tensorrt.library import start_runtime

VARIABLE = "SEG_ENGINE_CACHE"
_DIGEST_BYTES = 32


def cache_folder() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.environ.get(VARIABLE) or Path(caches, "seg_ros", "engines")).expanduser()


def _key(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:32]


def _read(path: Path) -> bytes:
    """Empty if the file is missing or damaged. TensorRT can crash on a damaged one."""
    try:
        with path.open("rb") as file:
            owner, digest, content = os.fstat(file.fileno()).st_uid, file.read(_DIGEST_BYTES), file.read()
    except (FileNotFoundError, NotADirectoryError):
        return b""
    if owner not in (0, os.geteuid()):
        raise SegError(f"{path} belongs to another user, and an engine is code. Set {VARIABLE} to your own folder.")
    return content if hashlib.sha256(content).digest() == digest else b""


def _write(path: Path, content: bytes) -> None:
    with staged_file(path) as staged:
        staged.write_bytes(hashlib.sha256(content).digest() + content)


class EngineCache:
    """It must outlive the engines that it returns."""

    def __init__(self, trt: Any, gpu: str, activity: Activity) -> None:
        self._trt, self._activity = trt, activity
        self._refusals: dict[Path, str] = {}
        self._runtime = start_runtime(trt)
        system = (trt.__name__, trt.__version__, gpu, platform.system(), platform.machine())
        self._folder = cache_folder() / _key(*map(str.encode, system))

    def engine(self, title: str, model: onnx.ModelProto, precision: Precision, accept: Callable[[Any], None]) -> Any:
        """`model` has a fixed size. A new engine is kept only if `accept` raises nothing."""
        # The release stands for how graphs are fitted and which builder options are set.
        path = self._folder / f"{_key(model.SerializeToString(), precision.encode(), __version__.encode())}.engine"
        if path in self._refusals:  # Or every frame would try the build again.
            raise SegError(self._refusals[path])
        try:
            if (engine := self._load(_read(path))) is not None:
                return engine
            doing = f"Building a TensorRT engine for {title}. This can take minutes, once; `seg build` does it ahead."
            with self._activity.doing(doing), self._lock():
                # Another camera's node may have built it meanwhile.
                engine = self._load(_read(path))
                return self._build(path, model, precision, accept) if engine is None else engine
        except SegError as error:
            self._refusals[path] = str(error)
            raise
        except OSError as error:
            raise SegError(
                f"Engines cannot be kept in {self._folder}: {error.strerror}. Set {VARIABLE} to a writable folder."
            ) from None

    def _load(self, plan: bytes) -> Any:
        """None if there is no plan, or TensorRT refuses it."""
        return self._runtime.deserialize_cuda_engine(plan) if plan else None

    def _build(self, path: Path, model: onnx.ModelProto, precision: Precision, accept: Callable[[Any], None]) -> Any:
        timings = self._folder / "timings"
        build = Build(self._trt, model, precision, _read(timings))
        if (engine := self._load(build.plan)) is None:
            raise SegError("TensorRT cannot load the engine that it has just built. Check the GPU's free memory.")
        build.check_precision(engine)
        accept(engine)
        _write(path, build.plan)
        _write(timings, build.timings)
        return engine

    @contextmanager
    def _lock(self) -> Iterator[None]:
        """One for all engines: builds time their kernels, and would disturb each other. It ends with its process."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with (self._folder / "lock").open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield
