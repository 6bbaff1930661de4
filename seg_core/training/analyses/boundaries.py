"""How far labelled pixels lie from a boundary, and the boundary loss's limits that follow from it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import cv2
import numpy as np

from seg_core.arrays import UNKNOWN, Floats, Mask, Size, size_of
from seg_core.inference.sizes import fit_size
from seg_core.progress import track
from seg_core.training.analyses.finding import Finding, new_plot
from seg_core.training.analyses.frames import Frames
from seg_core.training.losses import BOUNDARY_WEIGHTS, boundary_distances, calibrate_boundaries

CITYSCAPES_LIMITS = (16, 64, 128)


def _masks(frames: Frames, native: Size | None, description: str) -> Iterator[Mask]:
    for sample in track(frames.samples, description):
        ids = sample.read()[1]
        size = fit_size(size_of(ids), native, step=1) if native else size_of(ids)
        yield cv2.resize(ids, size, interpolation=cv2.INTER_NEAREST_EXACT)


def _shares_between(shares: Floats, limits: Sequence[int]) -> list[float]:
    return [float(shares[start:end].sum()) for start, end in pairwise([0, *limits, None])]


def boundary_histogram(frames: Frames, native: Size | None) -> Finding:
    """With `native`, distances are in the pixels of a network of that native size."""
    counts = np.zeros(0, np.int64)
    for ids in _masks(frames, native, "Measuring"):
        earlier, counts = counts, np.bincount(boundary_distances(ids)[ids != UNKNOWN].astype(int), None, len(counts))
        counts[: len(earlier)] += earlier
    if not counts.any():
        raise frames.nothing_labelled()
    shares = 100 * counts / counts.sum()
    measured = [round(limit) for limit in calibrate_boundaries(_masks(frames, native, "Calibrating"))]
    limits = {"measured": measured, "cityscapes": list(CITYSCAPES_LIMITS)}
    between = {kind: _shares_between(shares, values) for kind, values in limits.items()}

    plot, (curve, bars) = new_plot(f"Distance to the nearest boundary ({frames})", 2)
    curve.plot(np.arange(2, len(shares) + 1), shares.cumsum()[1:], color="black")
    curve.set(xscale="log", xlabel="distance, pixels", ylabel="% of labelled pixels that are nearer", ylim=(0, 102))
    lines, weights = [], np.arange(len(BOUNDARY_WEIGHTS))
    for position, (kind, values) in enumerate(limits.items()):
        label = f"{kind.capitalize()} limits {values}"
        curve.vlines(values, 0, 102, color=f"C{position}", linestyles="dashed")
        bars.bar(weights + 0.4 * position - 0.2, between[kind], 0.4, label=label)
        lines.append(f"{label} give weights 8/4/2/1 to {'/'.join(f'{s:.0f}' for s in between[kind])} % of the pixels.")
    bars.set_xticks(weights, list(map(str, BOUNDARY_WEIGHTS)))
    bars.set(xlabel="weight in the boundary loss", ylabel="% of labelled pixels")
    bars.margins(y=0.25)
    bars.legend()
    figures = {
        "limits": limits,
        "shares": between,
        "pixels_by_distance": counts.tolist(),
        "size": "{}x{}".format(*native) if native else "as labelled",
    }
    return Finding({**figures, **frames.figures()}, plot, "\n".join(lines))
