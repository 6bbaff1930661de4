"""What a training recipe can say. Paths in it are relative to the data root."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from seg_core.settings import Settings, parse, read_yaml

Probability = Annotated[float, Field(ge=0, le=1)]
Side = Annotated[int, Field(ge=64, le=4096, multiple_of=32)]


class Network(Settings):
    name: str
    """`swiftnet-<encoder>`."""
    decoder_width: Annotated[int, Field(ge=3, le=1024)] = 128
    pretrained: bool = True
    """Start from the encoder's ImageNet weights, which timm downloads."""
    size: tuple[Side, Side] = (640, 480)
    """The native width and height: pictures are scaled to about this many pixels."""


class Split(Settings):
    root: Path
    split: str


class TrainingSplit(Split):
    share: PositiveFloat = 1.0
    """How often this data is drawn, relative to the other sources."""


class TaughtFolder(Settings):
    """Pictures that the teacher labels."""

    images: Path
    share: PositiveFloat = 1.0
    labels: Path | None = None
    """Masks in a coarser class list, which limit what the teacher may say."""
    allowed: dict[Annotated[int, Field(ge=0, le=255)], list[str]] = Field(default_factory=dict)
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


class Augmentation(Settings):
    crop: tuple[Side, Side] = (384, 384)
    zoom: tuple[PositiveFloat, PositiveFloat] = (0.5, 2.0)
    rare_crops: Probability = 0.0
    """Centre the crop on a class drawn by rarity."""
    paste: Probability = 0.0
    """Paste in the objects of another labelled picture."""
    sky: Probability = 0.0
    ground: Probability = 0.0
    """Recolour paving and vegetation."""
    night: Probability = 0.0
    bonnet: Probability = 0.0
    colour: Probability = 0.0
    optics: Probability = 0.0
    """Blur and sensor noise."""


class Loss(Settings):
    kind: Literal["boundary", "cross_entropy"] = "boundary"
    boundary_distances: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (16, 64, 128)
    """In network pixels: closer to a boundary than these, a pixel weighs 8, 4 and 2."""
    jaccard: NonNegativeFloat = 0.0
    """Weight of an added soft IoU loss, which counts rare classes as much as common ones."""
    label_stride: Literal[1, 2, 4] = 1
    """Score every n-th pixel. On a CPU, the full-size loss costs as much as a small network."""


class Schedule(Settings):
    steps: PositiveInt
    batch: Annotated[int, Field(ge=2, le=4096)] = 8
    learning_rate: PositiveFloat = 4e-4
    encoder_factor: PositiveFloat = 0.25
    """The encoder's learning rate, relative to the decoder's."""
    weight_decay: NonNegativeFloat = 0.01
    warmup_steps: NonNegativeInt = 0
    checkpoint_every: PositiveInt = 200
    validate_every: PositiveInt = 1000


class Recipe(Settings):
    name: Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
    credits: list[str] = Field(default_factory=list)
    """Whose data and weights the model learns from; stored in the model file."""
    terms: str = "Not stated."
    seed: NonNegativeInt = 0
    network: Network
    train: Annotated[list[TrainingSplit], Field(min_length=1)]
    validation: Split | None = None
    teacher: Teacher | None = None
    augmentation: Augmentation = Augmentation()
    loss: Loss = Loss()
    schedule: Schedule


def read_recipe(path: Path) -> Recipe:
    return parse(Recipe, read_yaml(path), path)
