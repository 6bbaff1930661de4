"""Class lists."""

from dataclasses import dataclass

from seg_core.errors import SegError

Colour = tuple[int, int, int]


@dataclass(frozen=True)
class Taxonomy:
    """Class names and RGB display colours, by id."""

    names: tuple[str, ...]
    colours: tuple[Colour, ...]

    def id_of(self, name: str) -> int:
        if name not in self.names:
            raise SegError(f"There is no class '{name}'. The classes are: {', '.join(self.names)}.")
        return self.names.index(name)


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
CAMVID = Taxonomy(tuple(_CAMVID_COLOURS), tuple(_CAMVID_COLOURS.values()))
