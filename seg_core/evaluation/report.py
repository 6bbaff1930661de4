"""One HTML file that needs nothing else."""

import base64
import io

import cv2
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from seg_core.arrays import UNKNOWN, Mask, size_of
from seg_core.datasets.dataset import Sample
from seg_core.evaluation.figures import METRICS, TOTALS, Figures, describe_match, percent
from seg_core.evaluation.scoring import Evaluation, Scores
from seg_core.frames.codecs import encode_jpeg

_LONGEST_SIDE = 640
_ERROR_COLOUR = (255, 40, 40)


def render_report(evaluation: Evaluation, scores: Scores, figures: Figures) -> str:
    environment = Environment(
        loader=PackageLoader("seg_core.evaluation", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent, describe_match=describe_match)
    return environment.get_template("report.html").render(
        figures=figures,
        metrics=METRICS,
        totals=TOTALS,
        members=evaluation.ensemble.members,
        colours=[entry.colour for entry in evaluation.classes.entries],
        frames=[(wrong, sample.image.name, _views(evaluation, sample)) for wrong, sample in scores.worst],
    )


def _views(evaluation: Evaluation, sample: Sample) -> dict[str, str]:
    """Predicting these few frames again spares the scoring pass from keeping any pixels."""
    rgb, truth, predicted = evaluation.look_at(sample)
    shrink = min(1, _LONGEST_SIDE / max(size_of(rgb)))
    size = [max(1, round(side * shrink)) for side in size_of(rgb)]
    rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    truth, predicted = (cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST) for mask in (truth, predicted))
    errors = cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) // 2, cv2.COLOR_GRAY2RGB)
    errors[evaluation.classes.errors(truth, predicted) > 0] = _ERROR_COLOUR
    palette = bytes(channel for entry in evaluation.classes.entries for channel in entry.colour)
    return {
        "picture": _data_uri("jpeg", encode_jpeg(rgb, 80)),
        "truth": _data_uri("png", _palette_png(truth, palette)),
        "prediction": _data_uri("png", _palette_png(predicted, palette)),
        "errors": _data_uri("jpeg", encode_jpeg(errors, 80)),
    }


def _palette_png(mask: Mask, palette: bytes) -> bytes:
    """UNKNOWN is transparent, since any colour could be a class's."""
    image, file = Image.fromarray(mask), io.BytesIO()
    image.putpalette(palette.ljust(3 * 256, b"\0"))
    image.save(file, "PNG", transparency=UNKNOWN)
    return file.getvalue()


def _data_uri(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
