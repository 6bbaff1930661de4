import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from seg_core.cli import options
from seg_core.errors import SegError
from seg_core.files import refuse_existing, staged_file


def evaluate(
    data: Annotated[Path, Argument(help="A data set in CamVid's layout: <split>/ and <split>annot/ folders.")],
    model: options.Model = "street",
    split: Annotated[str | None, Option(help="By default val, or test if the model trained on val.")] = None,
    json_file: Annotated[Path | None, Option("--json", help="Also write the figures to this file.")] = None,
    size: options.Size = None,
    backend: options.Backend = "auto",
    precision: options.Precision = "auto",
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Score a model on labelled pictures: IoU for each class, and their mean."""
    from seg_core.datasets.camvid import open_split
    from seg_core.datasets.taxonomy import CAMVID
    from seg_core.evaluation import confusion

    if json_file:
        refuse_existing(json_file, overwrite)
    segmenter = options.load_segmenter(model, size, backend, precision, threads)
    prefix = f"{data.resolve().name}/"
    seen = [name.removeprefix(prefix) for name in segmenter.model.info.trained_on if name.startswith(prefix)]
    split = split or ("test" if "val" in seen else "val")
    samples = open_split(data, split)
    if segmenter.class_names != list(CAMVID.names):
        raise SegError(f"{model} does not predict this data set's classes. It needs: {', '.join(CAMVID.names)}.")
    scores = confusion.evaluate(lambda rgb: segmenter(rgb).mask, samples, CAMVID.names)
    echo(f"{segmenter}\n{data}, split {split}, {len(samples)} frames\n\n{'class':16}IoU %")
    for name, value in [*scores.iou.items(), ("mIoU", scores.miou), ("pixel accuracy", scores.pixel_accuracy)]:
        echo(f"{name:16}{'n/a' if value is None else f'{value:.1f}':>5}")
    if split in seen:
        echo("\nThe model trained on this split, so these figures overstate its accuracy.")
    if json_file:
        figures = {
            "miou": scores.miou,
            "pixel_accuracy": scores.pixel_accuracy,
            "iou": scores.iou,
            "data": str(data),
            "split": split,
            "trained_on_split": split in seen,
            "frames": len(samples),
            "model": segmenter.model.info.name,
            "size": size or "auto",
            "backend": segmenter.backend,
            "precision": segmenter.precision,
        }
        with staged_file(json_file) as staged:
            staged.write_text(json.dumps(figures, indent=2) + "\n")
