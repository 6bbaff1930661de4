"""From a checkpoint to the model file."""

import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from seg_core import __version__
from seg_core.arrays import Pixels
from seg_core.errors import SegError
from seg_core.files import staged_file
from seg_core.graphs.editing import Graph
from seg_core.graphs.model_file import FORMAT_VERSION, INPUT, IR_VERSION, OPSET, OUTPUT, ModelInfo, describe
from seg_core.graphs.quantise import quantise
from seg_core.inference.sizes import resize_frame
from seg_core.progress import track
from seg_core.recordings.images import list_images, read_rgb
from seg_core.training.checkpoint import Checkpoint, save_checkpoint
from seg_core.training.data import choose_calibration, training_pictures
from seg_core.training.equalise import equalise
from seg_core.training.folding import fold_batch_norms
from seg_core.training.recipe import Recipe
from seg_core.training.run_folder import CALIBRATION
from seg_core.training.sources import open_split
from seg_core.zoo import CHECKPOINT_SUFFIX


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


def collapse_graph(model: onnx.ModelProto, groups: list[list[int]]) -> None:
    """Make each output channel the log-sum-exp of a group of channels, so that their probabilities add up."""
    if all(len(group) == 1 for group in groups):
        return
    graph, make_node = Graph(model), onnx.helper.make_node
    graph.producer[OUTPUT].output[0] = "universal"
    sums = [f"collapsed/{index}" for index in range(len(groups))]
    for name, group in zip(sums, groups, strict=True):
        channels = graph.store(f"{name}/channels", np.array(group, np.int64))
        parts = f"{name}/parts" if len(group) > 1 else name
        graph.proto.node.append(make_node("Gather", ["universal", channels], [parts], axis=1))
        if len(group) > 1:
            graph.proto.node.append(make_node("ReduceLogSumExp", [parts], [name], axes=[1]))
    graph.proto.node.append(make_node("Concat", sums, [OUTPUT], axis=1))
    graph.proto.output[0].type.tensor_type.shape.dim[1].dim_value = len(groups)


def find_calibration(recipe: Recipe, checkpoint: Path, folder: Path | None, data_root: Path) -> list[Path]:
    """From `folder`, or else what the run kept, or else the recipe's training data."""
    kept = checkpoint.with_name(CALIBRATION)
    if folder or kept.is_dir():
        return choose_calibration([(list_images(folder or kept), 1)])
    splits = [open_split(split, data_root) for split in recipe.train]
    return choose_calibration(training_pictures(recipe, splits, data_root))


def model_info(checkpoint: Checkpoint, calibrated: str = "") -> ModelInfo:
    recipe, classes, lineage = checkpoint.recipe, checkpoint.classes, checkpoint.run.lineage
    provenance = {
        "network": f"{recipe.network.name}, decoder width {recipe.network.decoder_width}",
        "trained": f"{checkpoint.step} of {checkpoint.run.steps} steps",
        "learned from": ", ".join(lineage.learned_from),
        "calibrated": calibrated,
        "exported by": f"seg_ros {__version__}",
    }
    return ModelInfo(
        format_version=FORMAT_VERSION,
        task="segmentation",
        name=recipe.name,
        classes=classes.described,
        void=bool(classes.void),
        native_size=recipe.network.size,
        trained_on=lineage.trained_on,
        provenance={name: text for name, text in provenance.items() if text},
        credits=lineage.credits,
        terms=" ".join([recipe.terms, *(f"Inherited: {text}" for text in lineage.terms if text != recipe.terms)]),
    )


def export(checkpoint: Checkpoint, calibration: list[Path], path: Path) -> None:
    """Write the model file, and beside it the weights to fine-tune from."""
    recipe, classes = checkpoint.recipe, checkpoint.classes
    pictures: list[Pixels] = [resize_frame(read_rgb(picture), recipe.network.size) for picture in calibration]
    # Half-precision kernels halve the second file. Both files take the rounded values, so they agree exactly.
    final = checkpoint.averaged or checkpoint.weights
    weights = {name: value.half() if value.ndim == 4 else value for name, value in final.items()}
    if not all(value.isfinite().all() for value in weights.values()):
        raise SegError(f"The weights of '{recipe.name}' are not all finite. Train again with a lower learning rate.")
    checkpoint = Checkpoint(checkpoint.run, checkpoint.step, weights)
    model = to_onnx(checkpoint.network(), len(classes.universal))
    equalise(model, pictures[::4])
    model = quantise(model, track(pictures, "Calibrating"))
    collapse_graph(model, classes.groups)
    describe(model, model_info(checkpoint, f"{len(pictures)} pictures"))
    with staged_file(path) as staged:
        staged.write_bytes(model.SerializeToString())
        save_checkpoint(checkpoint, path.with_suffix(CHECKPOINT_SUFFIX))
