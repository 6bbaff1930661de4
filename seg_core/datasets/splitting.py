"""Holds out whole recordings, because neighbouring frames are nearly the same picture."""

import hashlib
import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from seg_core.datasets.dataset import Sample
from seg_core.datasets.names import source_name, time_taken
from seg_core.errors import SegError
from seg_core.recordings.images import natural_order

_PAUSE_SECONDS = 120
_GAP_SHARE = 0.03

Recording = list[Sample]


def _by_time(samples: Sequence[Sample]) -> list[Recording]:
    """Across folders and prefixes: two cameras that ran together saw the same things."""
    recordings: list[Recording] = []
    last = -math.inf
    times = [(time, sample) for sample in samples if (time := time_taken(sample.image)) is not None]
    for time, sample in sorted(times, key=lambda entry: entry[0]):
        if time - last > _PAUSE_SECONDS:
            recordings.append([])
        recordings[-1].append(sample)
        last = time
    return recordings


def _prefixes(name: str) -> list[str]:
    """What comes before each number, longest first."""
    return [name[: number.start()] for number in re.finditer(r"\d+", name)][::-1]


def _by_name(samples: Sequence[Sample]) -> list[Recording]:
    folders: dict[Path, list[Sample]] = defaultdict(list)
    for sample in samples:
        folders[sample.image.parent].append(sample)
    recordings: dict[tuple[Path, str], Recording] = defaultdict(list)
    for folder, members in folders.items():
        names = {source_name(sample.image) for sample in members}
        counts = Counter(prefix for name in names for prefix in _prefixes(name))
        # A prefix that few files share is more likely one moment, as in frame7_cam0 and frame7_cam1.
        enough = max(2, math.sqrt(len(names)) / 2)
        for sample in members:
            shared = (prefix for prefix in _prefixes(source_name(sample.image)) if counts[prefix] >= enough)
            recordings[folder, next(shared, "")].append(sample)
    return list(recordings.values())


def _common_start(first: str, second: str) -> int:
    return next((index for index, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), len(first))


def _cut_tail(recording: Recording, wanted: int) -> tuple[Recording, Recording]:
    """The start and the end, with a few pictures between them left out."""
    names = [source_name(sample.image) for sample in recording]
    ideal = max(1, len(names) - wanted)
    cuts = [cut for cut in range(1, len(names)) if names[cut - 1] != names[cut]]
    if not cuts:
        return recording, []
    nearby = [cut for cut in cuts if abs(cut - ideal) <= wanted / 4] or [min(cuts, key=lambda cut: abs(cut - ideal))]
    # Where the names change most, one clip is likely to end.
    cut = min(nearby, key=lambda cut: (_common_start(names[cut - 1], names[cut]), abs(cut - ideal)))
    gap = math.ceil(_GAP_SHARE * len(names)) if cut > 2 else 0
    return recording[: max(1, cut - gap)], recording[cut:]


def split_by_recording(samples: Sequence[Sample], share: float = 0.2) -> tuple[list[Sample], list[Sample]]:
    """Training and validation samples, the second about `share` of all. The order of `samples` does not matter."""
    if not 0 < share < 1:
        raise SegError(f"The validation share is {share}. It must be between 0 and 1.")
    ordered = sorted(
        samples, key=lambda s: (natural_order(s.image.parent), natural_order(source_name(s.image)), s.image)
    )
    recordings = _by_time(ordered) + _by_name([sample for sample in ordered if time_taken(sample.image) is None])
    # Shuffled by name, so that validation is not just the last day's, and stays the same when the data is moved.
    recordings.sort(key=lambda recording: hashlib.sha256(os.fsencode(recording[0].image.name)).digest())
    wanted = max(1, round(share * len(samples)))
    kept: list[Recording] = []
    held: list[Sample] = []
    for recording in recordings:
        total = len(held) + len(recording)
        if abs(total - wanted) < abs(len(held) - wanted) and total < len(samples):
            held += recording
        else:
            kept.append(recording)
    if kept and len(held) < wanted / 2:
        kept.sort(key=len)
        if len(kept) > 1:
            kept, held = [held, *kept[1:]], kept[0]
        else:
            kept[0], tail = _cut_tail(kept[0], wanted - len(held))
            held += tail
    if not held:
        raise SegError("Training and validation need at least two different pictures. Label more.")
    return [sample for recording in kept for sample in recording], held
