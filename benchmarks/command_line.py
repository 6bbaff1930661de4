"""`seg run` from start to exit, beside its floor: python -m benchmarks.command_line FOOTAGE..."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import typer

from benchmarks.footage import sample_frames
from seg_core import Segmenter
from seg_core.frames.codecs import encode_jpeg
from seg_core.recordings.sources import open_recording

SEG = Path(sys.executable).with_name("seg")


def seconds(*arguments: str | Path) -> float:
    """The best of three runs."""
    times = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as scratch:
            started = time.perf_counter()
            subprocess.run([SEG, *arguments], cwd=scratch, check=True, capture_output=True)
            times.append(time.perf_counter() - started)
    return min(times)


def main(footage: list[Path]) -> None:
    with tempfile.NamedTemporaryFile(suffix=".jpg") as picture:
        picture.write(encode_jpeg(sample_frames(footage[0], (640, 480), 1)[0]))
        picture.flush()
        start_up = seconds("run", picture.name, "-o", "out")
    print(f"seg --help: {seconds('--help'):.2f} s. seg run on one picture: {start_up:.2f} s.\n")
    print("| input | frames | floor, ms a frame | with masks on disk | with overlays too |\n|---|--:|--:|--:|--:|")
    segmenter = Segmenter()
    for path in footage:
        recording = open_recording(path)
        height, width = segmenter(next(recording.frames()).read()).mask.shape
        started = time.perf_counter()
        count = sum(segmenter(frame.read()).finite for frame in recording.frames())
        times = [time.perf_counter() - started]
        times += [
            seconds("run", path.resolve(), "-o", "out", flag) - start_up for flag in ("--no-overlays", "--overlays")
        ]
        print(f"| {path.name}, {width}x{height} | {count} |", *(f"{1000 * total / count:.1f} |" for total in times))


if __name__ == "__main__":
    typer.run(main)
