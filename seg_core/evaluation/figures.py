"""The result as plain values. The terminal, the JSON file and the report all show these."""

from typing import Any

from seg_core.datasets.dataset import BACKGROUND
from seg_core.evaluation.confusion import mean
from seg_core.evaluation.scoring import Evaluation, Scores

Figures = dict[str, Any]
"""docs/evaluation.md lists the keys."""
METRICS = {"iou": "IoU", "class_precision": "precision", "class_recall": "recall", "boundary_iou": "boundary IoU"}
TOTALS = {"miou": "mIoU", "mean_boundary_iou": "mean boundary IoU", "pixel_accuracy": "pixel accuracy"}


def collect_figures(evaluation: Evaluation, scores: Scores) -> Figures:
    classes, members, confusion = evaluation.classes, evaluation.ensemble.members, scores.confusion
    matched = [bool(entry.model_classes) for entry in classes.entries]
    columns = confusion.iou, confusion.precision, confusion.recall, scores.boundaries.iou
    by_class = {
        key: {name: column[name] if known else None for name, known in zip(classes.names, matched, strict=True)}
        for key, column in zip(METRICS, columns, strict=True)
    }
    return {
        "miou": mean(by_class["iou"][name] for name in classes.mean_names),
        "miou_with_background": mean(by_class["iou"].values()),
        "mean_boundary_iou": mean(by_class["boundary_iou"][name] for name in classes.mean_names),
        "pixel_accuracy": float(100 * confusion.counts.trace() / confusion.counts[matched].sum()),
        **by_class,
        "confusion": confusion.counts.tolist(),
        "classes": [
            {
                "name": entry.name,
                "model_classes": entry.model_classes,
                "matched_by": entry.matched_by,
                "in_mean": entry.in_mean and by_class["iou"][entry.name] is not None,
            }
            for entry in classes.entries
        ],
        "worst_frames": [{"image": str(sample.image), "wrong": wrong} for wrong, sample in scores.worst],
        "notes": _notes(evaluation, by_class["iou"]),
        "data": str(evaluation.dataset.root),
        "split": evaluation.split,
        "trained_on_split": evaluation.trained_on_split,
        "frames": len(evaluation.samples),
        "model": "+".join(member.model.info.name for member in members),
        "scales": list(evaluation.ensemble.scales),
        "size": "{}x{}".format(*members[0].size) if members[0].size else "auto",
        "backend": members[0].backend,
        "precision": "+".join(dict.fromkeys(member.precision for member in members)),
    }


def _notes(evaluation: Evaluation, iou: dict[str, float | None]) -> list[str]:
    entries = evaluation.classes.entries
    void = ["void"] if any(member.model.info.void for member in evaluation.ensemble.members) else []
    listings = {
        "Scored as one class, because the model cannot tell them apart: {}.": [
            entry.name for entry in entries if len(entry.data_classes) > 1
        ],
        "Left out, because no model class matches: {}. Predicting another class there still lowers that class's IoU. "
        "--map FILE matches classes of different names.": [entry.name for entry in entries if not entry.model_classes],
        "Neither labelled nor predicted, so not in the mean: {}.": [
            name for name in evaluation.classes.mean_names if iou[name] is None
        ],
        "The mIoU leaves out {}.": [
            entry.name for entry in entries if entry.model_classes and BACKGROUND in entry.data_classes
        ],
        "Always a miss, because the data has no such class: {}.": evaluation.classes.unmatched_model_classes + void,
    }
    notes = [*evaluation.dataset.notes, *(text.format(", ".join(names)) for text, names in listings.items() if names)]
    if evaluation.trained_on_split:
        notes.append("The model trained on this split, so these figures overstate its accuracy.")
    return notes


def percent(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.1f}"


def describe_match(entry: dict[str, Any]) -> str:
    """For one of the figures' classes."""
    return f"{entry['matched_by']}: {', '.join(entry['model_classes'])}" if entry["matched_by"] else "nothing"


def as_text(figures: Figures) -> str:
    name_width = max(map(len, [*TOTALS.values(), *figures["iou"]]))

    def line(name: str, cells: list[str], remark: str = "") -> str:
        padded = (cell.rjust(max(len(title), 5)) for cell, title in zip(cells, METRICS.values(), strict=False))
        return "  ".join([name.ljust(name_width), *padded, remark]).rstrip()

    lines = [
        "{data}, split {split}, {frames} frames; figures in percent".format(**figures),
        "",
        line("class", list(METRICS.values()), "matched by"),
        *(
            line(entry["name"], [percent(figures[key][entry["name"]]) for key in METRICS], describe_match(entry))
            for entry in figures["classes"]
        ),
        "",
        *(line(title, [percent(figures[key])]) for key, title in TOTALS.items()),
        "",
        *figures["notes"],
    ]
    return "\n".join(lines).rstrip()
