"""A call in a process of its own: its memory counts apart, and a runtime that crashes takes nothing else along."""

import multiprocessing
import os
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import TypeVar, cast

from seg_core.errors import SegError

ResultT = TypeVar("ResultT")


class CrashError(SegError):
    """The call died, hung, or raised something other than a SegError."""


def isolated(call: Callable[[], ResultT], timeout: float | None = None) -> ResultT:
    """`call` and its result must pickle. Unlike a process pool, this can end a call that hangs."""
    # A forked process would start with our memory, and CUDA does not survive a fork.
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_answer, args=(call, theirs))
    with ours:
        with theirs:
            process.start()
        try:
            if not ours.poll(timeout):
                raise CrashError(f"It gave no answer in {timeout:g} s.")
            answer = ours.recv()
        except EOFError:
            process.join()
            status = process.exitcode or 0
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            raise CrashError(f"It ended its process ({cause}).") from None
        finally:
            process.kill()
            process.join()
    if isinstance(answer, SegError):
        raise answer
    return cast(ResultT, answer)


def _answer(call: Callable[[], object], pipe: Connection) -> None:
    # Ctrl-C ends it without a traceback, and what a runtime prints stays out of our results.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.dup2(2, 1)
    try:
        pipe.send(call())
    except SegError as error:
        pipe.send(error)
    except Exception as error:  # A broken runtime may raise anything.
        pipe.send(CrashError(f"It failed with {describe_error(error)}."))


def describe_error(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300].rstrip('.')}"
