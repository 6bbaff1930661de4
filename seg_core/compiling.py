"""Numba, set up the same way for every hot loop."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[FunctionT], FunctionT]:
    """The function releases the interpreter lock, and its machine code is kept on disk."""

    def decorate(function: FunctionT) -> FunctionT:
        try:
            return cast(FunctionT, njit(cache=True, nogil=True, **options)(function))
        except RuntimeError:
            # A vehicle's read-only system has nowhere to keep it, and compiles at each start.
            return cast(FunctionT, njit(nogil=True, **options)(function))

    return decorate
