"""From a checkpoint to the model file."""

import io
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from seg_core import __version__
from seg_core.arrays import Pixels
from seg_core.datasets.taxonomy import CAMVID
from seg_core.errors import SegError
from seg_core.files import staged_file
from seg_core.graphs.model_file import FORMAT_VERSION, INPUT, OUTPUT, ClassInfo, ModelInfo, describe
from seg_core.inference.sizes import resize_frame
from seg_core.progress import track
from seg_core.recordings.images import list_images, read_rgb
from seg_core.training.checkpoint import Checkpoint, save_checkpoint
from seg_core.training.folding import fold_batch_norms
from seg_core.training.quantise import quantise
from seg_core.training.recipe import Recipe

OPSET, IR_VERSION = 17, 8
"""The newest that TensorRT 8.5 reads."""
CALIBRATION_PICTURES = 48


class _FromBytes(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> Tensor:
        # TensorRT allows nothing but a cast on a uint8 input, so that comes first.
        logits: Tensor = self.network(image.float().permute(0, 3, 1, 2))
        return logits


def to_onnx(network: nn.Module, num_classes: int) -> onnx.ModelProto:
    """The float graph, for any batch and size."""
    file = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but its successor cannot write opset 17.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _FromBytes(network).eval(),
            (torch.zeros(1, 96, 160, 3, dtype=torch.uint8),),
            file,  # type: ignore[arg-type]
            input_names=[INPUT],
            output_names=[OUTPUT],
            dynamic_axes={INPUT: {0: "N", 1: "H", 2: "W"}},
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    model.ir_version = IR_VERSION
    logits = onnx.helper.make_tensor_value_info(OUTPUT, onnx.TensorProto.FLOAT, ["N", num_classes, "h", "w"])
    model.graph.output[0].CopyFrom(logits)
    fold_batch_norms(model)
    return model


def calibration_folders(recipe: Recipe, data_root: Path) -> list[tuple[Path, float]]:
    """The folders that the recipe trains on, with their shares."""
    taught = recipe.teacher.folders if recipe.teacher else []
    folders = [(data_root / split.root / split.split, split.share) for split in recipe.train]
    return folders + [(data_root / folder.images, folder.share) for folder in taught]


def _calibration_pictures(folders: list[tuple[Path, float]], recipe: Recipe) -> list[Pixels]:
    total = sum(share for _, share in folders)
    chosen = []
    for folder, share in folders:
        paths = list_images(folder)
        count = min(len(paths), max(1, round(CALIBRATION_PICTURES * share / total)))
        chosen += [paths[index] for index in np.linspace(0, len(paths) - 1, count).astype(int)]
    return [resize_frame(read_rgb(path), recipe.network.size) for path in chosen]


def weights_path(model_path: Path) -> Path:
    return model_path.with_suffix(".safetensors")


def export(checkpoint: Checkpoint, calibration: list[tuple[Path, float]], path: Path) -> None:
    """Write the model file, and beside it the weights to fine-tune from."""
    recipe = checkpoint.recipe
    pictures = _calibration_pictures(calibration, recipe)
    # Half-precision kernels halve the second file. Both files take the rounded values, so they agree exactly.
    weights = {name: value.half() if value.ndim == 4 else value for name, value in checkpoint.weights.items()}
    if not all(value.isfinite().all() for value in weights.values()):
        raise SegError(f"The weights of '{recipe.name}' are not all finite. Train again with a lower learning rate.")
    checkpoint = replace(checkpoint, weights=weights, optimizer={})
    model = quantise(to_onnx(checkpoint.network(), len(CAMVID.names)), track(pictures, "Calibrating"))
    classes = enumerate(zip(CAMVID.names, CAMVID.colours, strict=True))
    info = ModelInfo(
        format_version=FORMAT_VERSION,
        task="segmentation",
        name=recipe.name,
        classes=[ClassInfo(id=index, name=name, colour=colour) for index, (name, colour) in classes],
        native_size=recipe.network.size,
        trained_on=[f"{split.root.name}/{split.split}" for split in recipe.train],
        provenance={
            "network": f"{recipe.network.name}, decoder width {recipe.network.decoder_width}",
            "trained": f"{checkpoint.step} of {recipe.schedule.steps} steps, {recipe.schedule.batch} crops each",
            "calibrated": f"{len(pictures)} pictures",
            "exported by": f"seg_ros {__version__}",
        },
        credits=recipe.credits,
        terms=recipe.terms,
    )
    describe(model, info)
    with staged_file(path) as staged:
        staged.write_bytes(model.SerializeToString())
        save_checkpoint(checkpoint, weights_path(path))
