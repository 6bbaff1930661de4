"""Each class's share of a data set's labelled pixels."""

import numpy as np

from seg_core.datasets.checks import class_pixels
from seg_core.training.analyses.finding import Finding, new_plot
from seg_core.training.analyses.frames import Frames


def class_shares(frames: Frames) -> Finding:
    classes = frames.dataset.classes
    pixels = class_pixels(frames.samples, len(classes.names))
    if not pixels.any():
        raise frames.nothing_labelled()
    totals, showing = pixels.sum(0), np.count_nonzero(pixels, axis=0)
    shares = 100 * totals / totals.sum()
    order = np.argsort(-totals, kind="stable")
    names = [classes.names[index] for index in order]

    plot, (axes,) = new_plot(f"Class shares ({frames})", height=1.5 + 0.28 * len(names))
    axes.barh(range(len(names)), shares[order], color=np.array(classes.colours)[order] / 255, edgecolor="grey")
    axes.set_yticks(range(len(names)), names, parse_math=False)
    # Shares span orders of magnitude, and the rare classes are the ones to look at.
    axes.set(xscale="log", xlim=(shares[totals > 0].min() / 3, 250), ylim=(len(names) - 0.4, -0.6))
    axes.set(xlabel="% of labelled pixels")
    for row, share in enumerate(shares[order]):
        axes.text(max(share, axes.get_xlim()[0]), row, f" {share:.3g}" if share else " absent", va="center")
    columns = {"share": shares, "pixels": totals, "frames_showing": showing}
    figures = {key: dict(zip(classes.names, values.tolist(), strict=True)) for key, values in columns.items()}
    width = max(map(len, ["class", *names]))
    lines = [f"{'class':{width}}  share, %  frames"]
    lines += [f"{classes.names[index]:{width}}  {shares[index]:8.2f}  {showing[index]:6}" for index in order]
    return Finding({**figures, **frames.figures()}, plot, "\n".join([*lines, *frames.dataset.notes]))
