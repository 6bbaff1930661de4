"""Newest frame wins: live input never queues, so latency stays at one inference."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

ItemT = TypeVar("ItemT")


class NewestWorker(Generic[ItemT]):
    """A thread that handles the latest item offered, and counts those that were overtaken.

    Whatever one item raises goes to `on_error`, and the next item is handled as usual.
    """

    def __init__(self, handle: Callable[[ItemT], None], on_error: Callable[[Exception], None]) -> None:
        self.skipped = 0
        self._handle, self._on_error = handle, on_error
        self._waiting: list[ItemT] = []
        self._closed = False
        self._changed = threading.Condition()
        self._idle = threading.Event()
        self._idle.set()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def offer(self, item: ItemT, head_start: float = 0) -> None:
        """If the thread is idle, wait up to `head_start` seconds for it to finish this item."""
        with self._changed:
            was_idle = self._idle.is_set()
            self._idle.clear()
            self.skipped += len(self._waiting)
            self._waiting = [item]
            self._changed.notify()
        if was_idle:
            self._idle.wait(head_start)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join(timeout=5)

    def _work(self) -> None:
        while True:
            with self._changed:
                if not self._waiting:
                    self._idle.set()
                self._changed.wait_for(lambda: self._waiting or self._closed)
                if self._closed:
                    return
                item = self._waiting.pop()
            try:
                self._handle(item)
            except Exception as error:
                self._on_error(error)
