"""What a training recipe can say. Data paths in it are relative to the data root."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from seg_core.datasets.dataset import Unlabelled
from seg_core.errors import SegError
from seg_core.models.variant import Variant
from seg_core.settings import Settings, parse, read_yaml

MAX_BASES = 8


def _as_list(value: object) -> object:
    return [] if value is None else value if isinstance(value, list | tuple) else [value]


Probability = Annotated[float, Field(ge=0, le=1)]
Side = Annotated[int, Field(ge=64, le=4096, multiple_of=32)]
Batch = Annotated[int, Field(ge=2, le=4096)]
Factor = Annotated[float, Field(ge=0.05, le=20)]
# YAML reads a class called 3 as a number.
Name = Annotated[str, BeforeValidator(lambda name: str(name) if type(name) is int else name)]
Names = Annotated[list[Name], BeforeValidator(_as_list)]


class Network(Variant):
    name: str
    """`swiftnet-<encoder>`, or `swiftnet-<encoder>-pyramid`."""
    pretrained: bool = True
    """Start from the encoder's ImageNet weights, which timm downloads."""
    size: tuple[Side, Side] = (640, 480)
    """The native width and height: pictures are scaled to about this many pixels."""


class Split(Settings):
    root: Path
    split: str
    recordings: Literal["all", "kept", "held_out"] = "all"
    """About a fifth of the split is held out, in whole recordings."""
    unlabelled: Unlabelled = "background"
    names: Names = Field(default_factory=list)
    """The classes by id, for masks that come without a class list."""
    classes: dict[Name, Names] = Field(default_factory=dict)
    """For a class of this data, the model's classes that it may be; none ignores it. Others match by name."""
    unmatched: Literal["refuse", "ignore"] = "refuse"


class Outlines(Settings):
    """Labels that pretrained models complete."""

    people: bool = True
    """Add the class `person`."""
    boxes: Names = Field(default_factory=list)
    """Classes whose rectangles give way to the outline of what is in them."""


class TrainingSplit(Split):
    share: PositiveFloat = 1.0
    """How often this data is drawn, relative to the other sources."""
    exact_boundaries: bool = True
    """Switch off for loose labels: the boundary loss then weighs all their pixels alike."""
    outlines: Outlines | None = None


class TaughtFolder(Settings):
    """Pictures that the teacher labels."""

    images: Path
    share: PositiveFloat = 1.0
    labels: Path | None = None
    """Masks in a coarser class list, which limit what the teacher may say."""
    allowed: dict[Annotated[int, Field(ge=0, le=255)], Names] = Field(default_factory=dict)
    """For each id in those masks, the classes that it may stand for."""


class Teacher(Settings):
    """A frozen vision transformer with a small head, fitted to the first training split."""

    encoder: str = "vit_base_patch14_dinov2.lvd142m"
    pretrained: bool = True
    examples: PositiveInt = 200
    """Labelled pictures that the head learns from."""
    steps: PositiveInt = 600
    min_confidence: Probability = 0.6
    """Pixels that the teacher is less sure of stay unlabelled."""
    folders: Annotated[list[TaughtFolder], Field(min_length=1)]


class Distillation(Settings):
    """Learn another model's scores, on the classes that both have."""

    model: str
    """A shipped model's name, a model file or a checkpoint."""
    weight: PositiveFloat = 1.0
    temperature: PositiveFloat = 1.0
    within_labels: bool = False
    """Let it choose only among the classes that a label leaves open."""
    keep_people: bool = False
    """Where it sees a person, ignore a label of floor, road or sidewalk: such polygons are often drawn over people."""


class Tracks(Settings):
    """Rails rendered onto road and sidewalk."""

    probability: Probability
    layouts: Path | None = None
    """Real track shapes, to use beside the generated ones."""
    track: Names = Field(default=["rail"])
    bed: Names = Field(default=["road", "sidewalk"])
    """What the ballast or grass beside the rails may be called."""


class Bystanders(Settings):
    """People from the training pictures, stood on the floor of others."""

    probability: Probability
    person: Name = "person"
    floor: Name = "drivable"


class Augmentation(Settings):
    crop: tuple[Side, Side] = (384, 384)
    zoom: tuple[Factor, Factor] = (0.5, 2.0)
    stretch: tuple[Factor, Factor] = (0.83, 1.2)
    """The range of width against height."""
    jitter: Literal["free", "thesis"] = "free"
    """The thesis neither stretches nor rolls, draws the window's side uniformly, and resizes bicubically."""
    roulette: bool = False
    """Draw pictures by how many objects of rare classes they show."""
    rare_crops: Probability = 0.0
    """Put the crop on a class drawn by rarity."""
    rare_classes: Names = Field(default_factory=list)
    """The classes to draw from. By default, all."""
    paste: Probability = 0.0
    """Paste in the objects of another labelled picture."""
    paste_classes: Names = Field(default=["pole", "sign", "fence", "car", "pedestrian", "bicyclist"])
    bystanders: Bystanders | None = None
    tracks: Tracks | None = None
    sky: Probability = 0.0
    ground: Probability = 0.0
    """Recolour paving, floors and vegetation."""
    night: Probability = 0.0
    bonnet: Probability = 0.0
    colour: Probability = 0.0
    optics: Probability = 0.0
    """Blur and sensor noise."""


class Loss(Settings):
    kind: Literal["boundary", "cross_entropy"] = "boundary"
    """Either becomes NLL+ where a label stands for several classes."""
    boundary_distances: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | Literal["measured"] = (16, 64, 128)
    """In network pixels: nearer a boundary than these, a pixel weighs 8, 4 and 2. Or each source's own quartiles."""
    class_weights: dict[Name, PositiveFloat] = Field(default_factory=dict)
    jaccard: NonNegativeFloat = 0.0
    """Weight of an added soft IoU loss, which counts rare classes as much as common ones."""
    label_stride: Literal[1, 2, 4] = 1
    """Score every n-th pixel. On a CPU, the full-size loss costs as much as a small network."""


class Stage(Settings):
    """A stretch of the schedule. What it leaves unset comes from the rest of the recipe."""

    steps: PositiveInt | None = None
    epochs: PositiveFloat | None = None
    """An epoch is as many crops as there are training pictures."""
    batch: Batch | None = None
    crop: tuple[Side, Side] | None = None
    zoom: tuple[Factor, Factor] | None = None
    freeze_norms: bool = False
    reset_optimizer: bool = False
    int8: bool = False
    """Round weights and activations as INT8 does, so that the network learns to bear it."""

    @model_validator(mode="after")
    def _has_one_length(self) -> "Stage":
        if (self.steps is None) == (self.epochs is None):
            raise ValueError("give either steps or epochs")
        return self


class Schedule(Settings):
    steps: PositiveInt | None = None
    epochs: PositiveFloat | None = None
    stages: list[Stage] = Field(default_factory=list)
    batch: Batch = 8
    """Crops in a step, over all processes."""
    accumulate: PositiveInt = 1
    """Each process takes its crops in this many passes, to save memory."""
    optimizer: Literal["adamw", "adam"] = "adamw"
    """The thesis's Adam adds the decay to the gradient, and scales the encoder's by `encoder_factor` too."""
    learning_rate: PositiveFloat = 4e-4
    encoder_factor: PositiveFloat = 0.25
    """The encoder's learning rate, relative to the decoder's."""
    head_factor: PositiveFloat = 1.0
    """The same for the last convolution, where a new class has far to go."""
    weight_decay: NonNegativeFloat = 0.01
    warmup_steps: NonNegativeInt = 0
    average_last: Probability = 0.0
    """The model is the mean of the weights over this last share of the steps."""
    checkpoint_every: PositiveInt = 200
    validate_every: PositiveInt = 1000

    @model_validator(mode="after")
    def _has_one_length(self) -> "Schedule":
        if sum(map(bool, (self.steps, self.epochs, self.stages))) != 1:
            raise ValueError("give one of steps, epochs and stages; null unsets one that `extends` brought in")
        return self


class Recipe(Settings):
    name: Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
    credits: Annotated[list[str], BeforeValidator(_as_list)] = Field(default_factory=list)
    """Whose data and weights the model learns from; stored in the model file."""
    terms: str = "Not stated."
    seed: NonNegativeInt = 0
    network: Network
    start_from: str | None = None
    """A shipped model's name, a model file or a checkpoint, with the same network. Classes carry over by name."""
    classes: Names = Field(default_factory=list)
    """What the model predicts. By default, the classes of the start model and of the training data."""
    parts: dict[Name, Names] = Field(default_factory=dict)
    """For a class, the finer ones that are learned in its place and summed on export."""
    void: Names = Field(default_factory=list)
    """Classes that are learned, and come out as unknown."""
    train: Annotated[list[TrainingSplit], Field(min_length=1), BeforeValidator(_as_list)]
    validation: Annotated[list[Split], BeforeValidator(_as_list)] = Field(default_factory=list)
    teacher: Teacher | None = None
    distillation: Distillation | None = None
    augmentation: Augmentation = Augmentation()
    loss: Loss = Loss()
    schedule: Schedule

    def mentioned_classes(self) -> list[str]:
        """Those that the model must have, apart from the splits' own maps."""
        changes, folders = self.augmentation, self.teacher.folders if self.teacher else []
        return [
            *self.loss.class_weights,
            *changes.rare_classes,
            *(changes.paste_classes if changes.paste else []),
            *(["car"] if changes.bonnet else []),
            *([changes.bystanders.person, changes.bystanders.floor] if changes.bystanders else []),
            *(["road", *changes.tracks.track, *changes.tracks.bed] if changes.tracks else []),
            *(name for folder in folders for names in folder.allowed.values() for name in names),
        ]


def _overlay(base: object, changes: object) -> object:
    if not isinstance(base, dict) or not isinstance(changes, dict):
        return changes
    return base | {name: _overlay(base.get(name), value) for name, value in changes.items()}


def _read_with_bases(path: Path, depth: int) -> object:
    values = read_yaml(path)
    if (base := values.pop("extends", None)) is None:
        return values
    if not isinstance(base, str) or depth == MAX_BASES:
        raise SegError(f"{path}: `extends` must name one other recipe file, in a chain of at most {MAX_BASES}.")
    return _overlay(_read_with_bases(path.parent / base, depth + 1), values)


def read_recipe(path: Path) -> Recipe:
    """With `extends: FILE`, a recipe lists only what it changes. Sections merge, and lists replace."""
    return parse(Recipe, _read_with_bases(path, 0), path)
