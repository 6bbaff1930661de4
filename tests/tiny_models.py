"""Models whose answers are known in advance, and pictures for them."""

import numpy as np
import onnx

from seg_core.graphs.model_file import FORMAT_VERSION, ModelInfo, describe
from seg_core.zoo import find_model

SHIPPED = sorted(path.stem for path in find_model("street").parent.glob("*.onnx"))


def colour_model(path, names, void=False, weights=None, trained_on=(), task="segmentation", fixed_size=False):
    """Each pixel's logits are `weights` times its RGB in 0..1. By default, output channel k likes colour channel k."""
    channels = len(names) + void
    weights = 8 * np.eye(channels, 3) if weights is None else np.array(weights)
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 17]>
        colours (uint8[N, H, W, 3] image) => (float[N, {channels}, h, w] logits) {{
            pixels = Cast <to = 1> (image)
            planes = Transpose <perm = [0, 3, 1, 2]> (pixels)
            logits = Conv (planes, weights)
        }}""")
    kernel = (weights / 255).astype(np.float32)[..., None, None]
    model.graph.initializer.append(onnx.numpy_helper.from_array(kernel, "weights"))
    info = ModelInfo(
        format_version=FORMAT_VERSION,
        task=task,
        name=path.stem,
        classes=[{"id": index, "name": name, "colour": (200, 80 * index, 0)} for index, name in enumerate(names)],
        void=void,
        native_size=(64, 64),
        fixed_size=fixed_size,
        trained_on=list(trained_on),
        provenance={},
        credits=[],
        terms="none",
    )
    describe(model, info)
    onnx.save(model, path)
    return path


def stripes(channels):
    """A 64x64 picture of upright stripes in pure red (0), green (1) or blue (2), and those numbers as a mask."""
    mask = np.tile(np.repeat(np.array(channels, np.uint8), 64 // len(channels)), (64, 1))
    return (255 * np.eye(3, dtype=np.uint8))[mask], mask
