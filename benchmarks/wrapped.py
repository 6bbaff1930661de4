"""What `seg wrap` gains over a foreign model with NumPy around it: python -m benchmarks.wrapped FOOTAGE"""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import typer
from PIL import Image

from benchmarks import peers
from benchmarks.footage import sample_frames
from benchmarks.frame_to_mask import median_times
from seg_core import Segmenter
from seg_core.arrays import Pixels, Size, size_of
from seg_core.graphs.editing import Graph
from seg_core.inference.sizes import parse_size
from seg_core.wrapping.normalisation import PRESETS
from seg_core.wrapping.wrap import Description, wrap
from tests.foreign_models import MEAN, NETWORKS, STD, export_network, random_network

CLASSES = 19
ORIGINAL_ORT, ORIGINAL_OPENVINO = "original, ONNX Runtime", "original, OpenVINO"


def as_deployed(source: Path, size: Size) -> bytes:
    """A careful user fixes the size and drops the auxiliary head, so the peers get that too."""
    model = onnx.load(source)
    del model.graph.output[1:]
    for dimension, value in zip(model.graph.input[0].type.tensor_type.shape.dim, (1, 3, *size[::-1]), strict=True):
        dimension.dim_value = value
    Graph(model).bypass({})
    return bytes(model.SerializeToString())


def compare(name: str, frames: list[Pixels], folder: Path, threads: int, rounds: int) -> None:
    size, output = size_of(frames[0]), folder / f"{name}-wrapped.onnx"
    source = export_network(random_network(name, frames[0], CLASSES), frames[0], folder / f"{name}.onnx")
    Image.fromarray(frames[0]).save(folder / "calibration/frame.png")
    wrap(source, output, Description(PRESETS["imagenet"], size=size), calibration=folder / "calibration")
    original = as_deployed(source, size)
    mean, scale = 255 * MEAN[:, None, None], 1 / (255 * STD[:, None, None])

    def ours(backend: str, precision: str) -> peers.Pipeline:
        segmenter = Segmenter(output, size, backend, threads, precision, "cpu")
        return lambda rgb: segmenter(rgb).mask

    exact = {
        ORIGINAL_ORT: peers.with_numpy(peers.onnxruntime_network(original, threads), size, mean, scale),
        ORIGINAL_OPENVINO: peers.with_numpy(peers.openvino_network(original, threads), size, mean, scale),
        "wrapped, ONNX Runtime": ours("onnxruntime", "float32"),
        "wrapped, OpenVINO": ours("openvino", "float32"),
    }
    times = median_times({**exact, "wrapped, OpenVINO INT8": ours("openvino", "int8")}, frames, rounds)
    expected = exact[ORIGINAL_ORT](frames[0])
    for pipeline, milliseconds in times.items():
        # Random weights say nothing of how well INT8 agrees.
        equal = f"{np.mean(exact[pipeline](frames[0]) == expected):.2%}" if pipeline in exact else ""
        gains = " | ".join(f"{times[peer] / milliseconds:.2f}" for peer in (ORIGINAL_ORT, ORIGINAL_OPENVINO))
        print(f"| {name} | {pipeline} | {milliseconds:.1f} | {gains} | {equal} |", flush=True)


def main(footage: Path, size: str = "512x256", threads: int = 2, rounds: int = 2) -> None:
    """FOOTAGE is a video or a folder. Weights are random: their masks have more boundaries to decode than real ones."""
    frames = sample_frames(footage, parse_size(size), 3)
    print("| network | pipeline | ms | speed-up over ONNX Runtime | over OpenVINO | pixels equal to the original's |")
    print("|---|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "calibration").mkdir()
        for name in NETWORKS:
            compare(name, frames, Path(scratch), threads, rounds)


if __name__ == "__main__":
    typer.run(main)
