"""Class lists, their colours, and which names mean the same."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from seg_core.errors import SegError

Colour = tuple[int, int, int]

# Only names for the very same thing: a forklift is a vehicle, but not every vehicle is a forklift.
_SYNONYMS = {
    "drivable": ("floor", "ground", "driveable", "drivable_area"),
    "person": ("people", "pedestrian", "human"),
    "sidewalk": ("footpath", "side_walk"),
    "forklift": ("fork_lift", "forklift_truck", "vehicle_forklift"),
    "bicyclist": ("cyclist",),
    "motorcycle": ("motorbike",),
    "train": ("on_rail",),
    "background": ("bg",),
}
_PREFERRED = {synonym: name for name, synonyms in _SYNONYMS.items() for synonym in synonyms}
_PLURALS = ((r"(?<=\w\w)ies$", "y"), (r"lves$", "lf"), (r"(ss|x|ch|sh|bus)es$", r"\1"), (r"(?<=\w[^siu_])s$", ""))


def canonical(name: str) -> str:
    """One spelling for the names that mean the same class, whatever their case, separators and number."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    plain = "_".join(words) or name
    for plural, singular in _PLURALS:
        plain = re.sub(plural, singular, plain)
    return _PREFERRED.get(plain, plain)


def same_name(first: str, second: str) -> bool:
    return canonical(first) == canonical(second)


@dataclass(frozen=True)
class Taxonomy:
    """Class names and RGB display colours, by id."""

    names: tuple[str, ...]
    colours: tuple[Colour, ...]

    def id_of(self, name: str) -> int:
        if name not in self.names:
            raise SegError(f"There is no class '{name}'. The classes are: {', '.join(self.names)}.")
        return self.names.index(name)

    @classmethod
    def from_names(cls, names: Iterable[str]) -> "Taxonomy":
        """A known class keeps its usual colour. Each other one gets the colour farthest from those in use."""
        names = tuple(names)
        chosen: dict[int, Colour] = {}
        for class_id, name in enumerate(names):
            usual = _USUAL_COLOURS.get(canonical(name))
            if usual and all(np.linalg.norm(np.subtract(usual, used)) >= _MIN_COLOUR_GAP for used in chosen.values()):
                chosen[class_id] = usual
        # Black stands for unknown pixels, and white for text.
        taken = np.array([(0, 0, 0), (255, 255, 255), *chosen.values()])
        gaps = np.linalg.norm(_CANDIDATES[:, None] - taken, axis=2).min(axis=1)
        for class_id in range(len(names)):
            if class_id not in chosen:
                chosen[class_id] = tuple(_CANDIDATES[gaps.argmax()].tolist())
                gaps = np.minimum(gaps, np.linalg.norm(_CANDIDATES - chosen[class_id], axis=1))
        return cls(names, tuple(chosen[class_id] for class_id in range(len(names))))


def _taxonomy(colours: dict[str, Colour]) -> Taxonomy:
    return Taxonomy(tuple(colours), tuple(colours.values()))


_CAMVID_COLOURS: dict[str, Colour] = {
    "sky": (90, 170, 240),
    "building": (190, 110, 70),
    "pole": (240, 240, 200),
    "road": (140, 70, 190),
    "sidewalk": (245, 130, 200),
    "tree": (70, 170, 60),
    "sign": (255, 215, 0),
    "fence": (0, 200, 190),
    "car": (20, 60, 230),
    "pedestrian": (240, 20, 50),
    "bicyclist": (255, 130, 0),
}
_CITYSCAPES_COLOURS: dict[str, Colour] = {
    "road": (128, 64, 128),
    "sidewalk": (244, 35, 232),
    "building": (70, 70, 70),
    "wall": (102, 102, 156),
    "fence": (190, 153, 153),
    "pole": (153, 153, 153),
    "traffic_light": (250, 170, 30),
    "traffic_sign": (220, 220, 0),
    "vegetation": (107, 142, 35),
    "terrain": (152, 251, 152),
    "sky": (70, 130, 180),
    "person": (220, 20, 60),
    "rider": (255, 0, 0),
    "car": (0, 0, 142),
    "truck": (0, 0, 70),
    "bus": (0, 60, 100),
    "train": (0, 80, 100),
    "motorcycle": (0, 0, 230),
    "bicycle": (119, 11, 32),
}
_OTHER_COLOURS: dict[str, Colour] = {
    "drivable": (60, 190, 100),
    "pallet": (255, 190, 30),
    "vehicle": (20, 60, 230),
    "other": (130, 130, 140),
    "rail": (170, 255, 40),
    "background": (60, 60, 60),
}
_USUAL_COLOURS = {
    canonical(name): colour
    for colours in (_CITYSCAPES_COLOURS, _CAMVID_COLOURS, _OTHER_COLOURS)
    for name, colour in colours.items()
}
_MIN_COLOUR_GAP = 48
_CANDIDATES = np.array(list(itertools.product(range(15, 256, 30), repeat=3)))

CAMVID = _taxonomy(_CAMVID_COLOURS)
CITYSCAPES = _taxonomy(_CITYSCAPES_COLOURS)
ROMB = Taxonomy.from_names(
    [
        "drivable", "person", "pallet-face", "pallet-empty", "pallet-full", "cargo", "vehicle-forklift",
        "vehicle-other", "ego-forklift", "other-object", "other", "vertical",
    ]
)  # fmt: skip
