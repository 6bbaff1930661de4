"""Timed passes over frames, back to back or at a camera's pace."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import cycle
from typing import TypeVar

import numpy as np

ItemT = TypeVar("ItemT")
FEWEST_PASSES = 5


@dataclass(frozen=True)
class Timing:
    passes: int
    fps: float
    """Passes over elapsed time, for each camera."""
    median_ms: float
    p95_ms: float
    p99_ms: float
    max_ms: float
    cpu_percent: float
    """Of one core, over all the process's threads."""


def time_passes(
    workers: Sequence[Callable[[ItemT], object]], items: Sequence[ItemT], seconds: float, rate: float | None = None
) -> Timing:
    """The workers run side by side, as the nodes of several cameras do."""
    started, cpu_started = time.perf_counter(), time.process_time()
    with ThreadPoolExecutor(len(workers)) as pool:
        runs = [pool.submit(_passes, worker, items, started + seconds, 1 / rate if rate else 0) for worker in workers]
        times = [1000 * duration for run in runs for duration in run.result()]
    elapsed, cpu = time.perf_counter() - started, time.process_time() - cpu_started
    median, p95, p99, longest = np.percentile(times, [50, 95, 99, 100]).tolist()
    return Timing(len(times), len(times) / len(workers) / elapsed, median, p95, p99, longest, 100 * cpu / elapsed)


def _passes(worker: Callable[[ItemT], object], items: Sequence[ItemT], end: float, period: float) -> list[float]:
    durations: list[float] = []
    upcoming, due = cycle(items), time.perf_counter()
    while len(durations) < FEWEST_PASSES or due < end:
        item, started = next(upcoming), time.perf_counter()
        worker(item)
        finished = time.perf_counter()
        durations.append(finished - started)
        # The newest frame wins, so a late pass leaves no backlog to catch up on.
        due = max(due + period, finished)
        if due > finished:
            time.sleep(due - finished)
    return durations
