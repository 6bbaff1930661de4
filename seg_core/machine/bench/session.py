"""A whole sweep, one setup after another."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from seg_core.arrays import Size, size_of
from seg_core.errors import SegError
from seg_core.inference.sizes import resize_frame
from seg_core.machine.bench.measure import Measurement, Protocol, measure
from seg_core.machine.bench.search import LARGEST_CAMERA, Verdict, largest_holding, size_ladder
from seg_core.machine.footage import trial_frames
from seg_core.machine.isolation import CrashError, isolated
from seg_core.machine.sweep import Setup, Skipped, Sweep
from seg_core.progress import track

ResultT = TypeVar("ResultT")


@dataclass
class Results:
    measurements: list[Measurement]
    skipped: list[Skipped]
    verdicts: list[Verdict] = field(default_factory=list)


class Session:
    def __init__(self, sweep: Sweep, protocol: Protocol, source: Path | None, frame_size: Size | None) -> None:
        self._sweep, self._protocol = sweep, protocol
        self._plan = sweep.plan()
        self._frames = trial_frames(source, frame_size)
        # Where no camera is given, frames come at the network's size, as in the thesis.
        self._camera = size_of(self._frames[0]) if source or frame_size else None

    def time_all(self) -> Results:
        measurements = self._each({setup: [setup] for setup in self._runnable()}, self._measure)
        return Results(measurements, self._skipped())

    def search_sizes(self) -> Results:
        """Among the sizes that were named, or else among all of the frame's shape."""
        groups: dict[Setup, list[Setup]] = {}
        for setup in self._runnable():
            groups.setdefault(replace(setup, size=None), []).append(setup)

        def search(unsized: Setup) -> Verdict:
            sizes = [setup.size for setup in groups[unsized] if setup.size]
            sizes = sizes or size_ladder(size_of(self._frames[0]), self._camera or LARGEST_CAMERA)
            return largest_holding(sizes, self._protocol.rate, lambda size: self._measure(replace(unsized, size=size)))

        verdicts = self._each(groups, search)
        return Results([verdict.measurement for verdict in verdicts], self._skipped(), verdicts)

    def _each(self, groups: dict[Setup, list[Setup]], work: Callable[[Setup], ResultT]) -> list[ResultT]:
        """Work that fails puts its group among the skipped, which is an error for what was named."""
        results = []
        for key, members in track(groups.items(), "Timing", len(groups)):
            try:
                results.append(work(key))
            except SegError as error:
                reason = f"{key} cannot run. {error} Run: seg doctor" if isinstance(error, CrashError) else str(error)
                failed = [asked for asked, outcome in self._plan.items() if outcome in members]
                self._plan |= dict.fromkeys(failed, Skipped(key, reason))
                self._sweep.require_named(self._plan, reason)
        return results

    def _measure(self, setup: Setup) -> Measurement:
        size = self._camera or setup.size or size_of(self._frames[0])
        return isolated(partial(measure, setup, [resize_frame(rgb, size) for rgb in self._frames], self._protocol))

    def _runnable(self) -> list[Setup]:
        return list(dict.fromkeys(outcome for outcome in self._plan.values() if isinstance(outcome, Setup)))

    def _skipped(self) -> list[Skipped]:
        return list(dict.fromkeys(outcome for outcome in self._plan.values() if isinstance(outcome, Skipped)))
