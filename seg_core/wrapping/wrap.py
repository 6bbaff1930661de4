"""From a foreign ONNX file to a model file that is checked against it, and a preview."""

import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from PIL import Image

from seg_core import __version__
from seg_core.arrays import Pixels, Size, size_of
from seg_core.errors import SegError
from seg_core.files import refuse_existing, staged_file
from seg_core.graphs.editing import Graph
from seg_core.graphs.model_file import FORMAT_VERSION, OPSET, ModelInfo, describe, opset_of
from seg_core.graphs.quantise import quantise
from seg_core.inference.sizes import SIZE_STEP, resize_frame
from seg_core.progress import track
from seg_core.recordings.images import list_images, read_rgb, spread
from seg_core.recordings.sources import demo_recording
from seg_core.settings import parse
from seg_core.wrapping.answer import Kind, read_answer
from seg_core.wrapping.body import body_of, set_output
from seg_core.wrapping.checks import Trial
from seg_core.wrapping.classes import GivenClasses
from seg_core.wrapping.foreign import Foreign, Session
from seg_core.wrapping.normalisation import BYTES, HOW_TO_GIVE, Normalisation
from seg_core.wrapping.preview import alternatives, draw_preview
from seg_core.wrapping.tail import cut_tail, end_in_logits, final_argmax

PREVIEW_SUFFIX = ".preview.png"
_SEGMENTER_SIDE, _CLASSIFIER_SIDE = 512, 224
_CALIBRATION_PICTURES, _COMPARED_PICTURES = 48, 8
_MIN_AGREEMENT, _MIN_HALF_AGREEMENT, _USUAL_INT8_AGREEMENT = 0.999, 0.99, 0.95
_REFERENCE_BACKEND, _OTHER_BACKEND = "onnxruntime", "openvino"


@dataclass(frozen=True)
class Description:
    """What the foreign file does not say. docs/wrapping.md explains each as an option of `seg wrap`."""

    normalisation: Normalisation | None = None
    bgr: bool = False
    classes: GivenClasses = field(default_factory=GivenClasses)
    size: Size | None = None
    tensor: str | None = None
    gives: Kind | None = None
    terms: str | None = None
    credits: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Report:
    info: ModelInfo
    preview: Path
    warnings: list[str]


def wrap(
    source: Path,
    output: Path,
    description: Description,
    picture: Path | None = None,
    calibration: Path | None = None,
    overwrite: bool = False,
) -> Report:
    """`picture` is for the check and the preview. By default it is a calibration picture, or else a demo frame."""
    if output.suffix != ".onnx":
        raise SegError(f"The output {output} must end in .onnx.")
    preview = output.with_suffix(PREVIEW_SUFFIX)
    for path, given in ((output, source), (preview, picture)):
        if given and path.resolve() == given.resolve():
            raise SegError(f"The output would replace the input {given}. Choose another name.")
        refuse_existing(path, overwrite)
    foreign = Foreign(source, description.tensor)
    normalisation, size = _choose_normalisation(foreign, description), _choose_size(foreign, description.size)
    pictures = list_images(calibration) if calibration else []
    rgb, caption = _sample(picture or next(iter(pictures), None))
    with staged_file(output) as staged, staged_file(preview) as staged_preview:
        draft = _Draft(foreign, normalisation, description, resize_frame(rgb, size), staged)
        draft.verify()
        draft.try_other_sizes()
        if pictures:
            draft.calibrate(pictures)
        draft.try_other_backend()
        Image.fromarray(draw_preview(rgb, caption, draft.previews(), draft.info)).save(staged_preview)
    return Report(draft.info, preview, draft.warnings)


def _choose_normalisation(foreign: Foreign, description: Description) -> Normalisation:
    given = description.normalisation
    if foreign.dtype == np.uint8 and given not in (None, BYTES):
        raise SegError(f"{foreign.path} takes bytes, so it normalises them itself. Leave the normalisation out.")
    if foreign.dtype != np.uint8 and given is None:
        raise SegError(
            f"{foreign.path} does not say how its pixels were normalised in training, and a guess would give "
            f"wrong results unnoticed. {HOW_TO_GIVE} If unsure, try imagenet: the preview compares the presets."
        )
    return replace(given or BYTES, bgr=description.bgr)


def _choose_size(foreign: Foreign, given: Size | None) -> Size:
    output = foreign.proto.graph.output[foreign.outputs.index(foreign.output)]
    usual = _CLASSIFIER_SIDE if len(output.type.tensor_type.shape.dim) in (1, 2) else _SEGMENTER_SIDE
    width, height = (fixed or wanted for fixed, wanted in zip(foreign.size, given or (usual, usual), strict=True))
    if given not in (None, (width, height)):
        sides = "x".join(str(side or "any") for side in foreign.size)
        raise SegError(f"{foreign.path} takes only {sides}. Leave --size out, or export it for the size you want.")
    if not all(SIZE_STEP <= side <= 4096 for side in (width, height)):
        raise SegError(f"The size {width}x{height} is out of range. Use {SIZE_STEP} to 4096 pixels a side.")
    return width, height


def _sample(picture: Path | None) -> tuple[Pixels, str]:
    if picture:
        return read_rgb(picture), picture.name
    demo = demo_recording()
    return next(demo.frames()).read(), demo.caption


class _Draft:
    """The wrapped model, kept at `path` so that every check opens it as a user would."""

    def __init__(
        self, foreign: Foreign, normalisation: Normalisation, description: Description, rgb: Pixels, path: Path
    ) -> None:
        self.foreign, self.normalisation, self.rgb, self.path = foreign, normalisation, rgb, path
        self.size, self.precision = size_of(rgb), "float32"
        self.warnings: list[str] = []
        self.original = foreign(rgb, normalisation)
        self.model = body_of(foreign, normalisation)
        graph, tensor = Graph(self.model), self.model.graph.output[0].name
        self.answer = answer = read_answer(foreign, graph, tensor, self.original, self.size, description.gives)
        if argmax := final_argmax(graph, tensor):
            tensor = argmax.input[0]
            set_output(self.model, tensor)
            graph, scores = Graph(self.model), Session(self.model, foreign.path).run(rgb[None], tensor, self.size)
            answer = read_answer(foreign, graph, tensor, scores, self.size)
        tensor, answer, cut = cut_tail(graph, tensor, answer, self.size)
        only_ids = answer.kind == "ids"
        if only_ids and not answer.is_map:
            raise SegError(f"{foreign.path} gives a class but no scores. Export it with its scores as output.")
        classes = description.classes.described(None if only_ids else answer.channels)
        end_in_logits(self.model, tensor, answer, len(classes))
        provenance = {
            "wrapped from": f"{foreign.path.name}, output '{foreign.output}' ({self.answer.kind})",
            "sha256": hashlib.sha256(foreign.path.read_bytes()).hexdigest(),
            "pixels": str(normalisation),
            "cut off": ", ".join(cut + ["ArgMax"] * bool(argmax)) or "nothing",
            "wrapped by": f"seg_ros {__version__}",
        }
        values = {
            "format_version": FORMAT_VERSION,
            "task": "segmentation" if answer.is_map else "classification",
            "name": path.stem,
            "classes": classes,
            "void": only_ids,
            "native_size": self.size,
            "fixed_size": any(foreign.size) or not answer.is_map,
            "trained_on": [],
            "provenance": provenance,
            "credits": description.credits,
            "terms": description.terms or "Unknown. Ask the model's authors.",
        }
        self.info = parse(ModelInfo, values, foreign.path)
        self._save()
        self._warn_of_defaults(description)

    def verify(self) -> None:
        agreement = self._trial().agreement(self.rgb, self.original)
        if not self._is_enough(agreement):
            raise SegError(
                f"The wrapped model agrees with {self.foreign.path} on only {agreement:.2%}, so nothing was written. "
                "Export the model in float32 with its logits as output, and wrap that."
            )
        self._record("checked", f"{agreement:.2%} agreement with the original, in float32")

    def try_other_sizes(self) -> None:
        """A free input proves little: tracing bakes sizes in, and some networks need multiples of 14 or 64."""
        if self.info.fixed_size:
            return
        # Odd multiples of the step, which frames will be scaled to as well.
        size = SIZE_STEP * ((self.size[0] // SIZE_STEP + 1) | 1), SIZE_STEP * ((self.size[1] // SIZE_STEP + 3) | 1)
        rgb = resize_frame(self.rgb, size)
        try:
            original = self.foreign(rgb, self.normalisation)
            agreement = Trial(self.path, self.answer, size, _REFERENCE_BACKEND).agreement(rgb, original)
        except SegError:
            agreement = 0
        if not self._is_enough(agreement):
            self.warnings.append("It fails at {}x{}, so its size is fixed at {}x{}.".format(*size, *self.size))
            self.info = self.info.model_copy(update={"fixed_size": True})
            self._save()

    def calibrate(self, pictures: list[Path]) -> None:
        if not Graph(self.model).nodes("Conv"):
            raise SegError(f"{self.foreign.path} has no convolutions to run in INT8. Leave --calibration out.")
        frames = [resize_frame(read_rgb(pictures[i]), self.size) for i in spread(len(pictures), _CALIBRATION_PICTURES)]
        self.model = quantise(self.model, track(frames, "Calibrating"), len(frames))
        self._save()
        exact, self.precision = self._trial(), "int8"
        rounded = self._trial()
        compared = [frames[index] for index in spread(len(frames), _COMPARED_PICTURES)]
        agreement = np.mean([exact.labels(rgb) == rounded.labels(rgb) for rgb in compared])
        self._record("calibrated", f"{len(frames)} pictures; INT8 agrees with float32 on {agreement:.1%}")
        if agreement < _USUAL_INT8_AGREEMENT:
            self.warnings.append(
                f"INT8 agrees with float32 on only {agreement:.1%}, and is this file's default. "
                "Score both precisions on labelled pictures, or wrap it without --calibration."
            )

    def try_other_backend(self) -> None:
        try:
            agreement = Trial(self.path, self.answer, self.size, _OTHER_BACKEND).agreement(self.rgb, self.original)
            if self._is_enough(agreement):
                return
            problem = f"agrees with the original on only {agreement:.2%}"
        except SegError:
            problem = "cannot run it"
        self.warnings.append(f"The {_OTHER_BACKEND} backend {problem}. Choose the backend {_REFERENCE_BACKEND}.")

    def previews(self) -> list[tuple[str, Pixels]]:
        labels = self._trial().labels(self.rgb)
        if self.answer.is_map and labels.min() == labels.max():
            self.warnings.append(
                "One class fills the whole picture, so the check shows little. "
                "Check the normalisation, and pass a --picture of what the model knows."
            )
        others = alternatives(self.foreign, self.answer, self.rgb, self.normalisation)
        return [(f"WRAPPED ({self.precision}): {self.normalisation}", labels), *others]

    def _warn_of_defaults(self, description: Description) -> None:
        foreign = self.foreign
        if len(foreign.outputs) > 1 and not description.tensor:
            self.warnings.append(f"Of the outputs {', '.join(foreign.outputs)}, the first is used. --tensor chooses.")
        if not all(foreign.size) and not description.size:
            self.warnings.append("It will run at about {}x{}. Pass its training size as --size.".format(*self.size))
        if not description.classes.names:
            self.warnings.append("Its classes have no real names. Pass --classes or --class-file.")
        if opset_of(self.model) > OPSET:
            self.warnings.append(f"It keeps opset {opset_of(self.model)}. TensorRT 8 needs an export with {OPSET}.")

    def _trial(self) -> Trial:
        return Trial(self.path, self.answer, self.size, _REFERENCE_BACKEND, self.precision)

    def _is_enough(self, agreement: float) -> bool:
        # Half-precision scores tie along boundaries where ours do not.
        return agreement >= (_MIN_HALF_AGREEMENT if self.foreign.has_halves else _MIN_AGREEMENT)

    def _record(self, name: str, text: str) -> None:
        self.info = self.info.model_copy(update={"provenance": {**self.info.provenance, name: text}})
        self._save()

    def _save(self) -> None:
        describe(self.model, self.info)
        self.path.write_bytes(self.model.SerializeToString())
