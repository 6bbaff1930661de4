"""One model's classes over several data sets.

The network scores universal classes. Each label, and each deployed class, stands for a set of them.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from seg_core.arrays import UNKNOWN, Floats, Mask
from seg_core.datasets.dataset import BACKGROUND
from seg_core.datasets.taxonomy import Colour, Taxonomy, canonical
from seg_core.errors import SegError
from seg_core.graphs.model_file import ClassInfo
from seg_core.settings import Settings
from seg_core.training.recipe import Recipe, Split


class Classes(Settings):
    names: list[str]
    """The deployed classes."""
    colours: list[Colour]
    parts: dict[str, list[str]]
    void: list[str]

    @property
    def universal(self) -> list[str]:
        """By the network's output channel."""
        return [part for name in self.names for part in self.parts.get(name, [name])] + self.void

    @property
    def groups(self) -> list[list[int]]:
        """The network's channels behind each deployed class, and last those behind void."""
        index = {name: channel for channel, name in enumerate(self.universal)}
        groups = [self.parts.get(name, [name]) for name in self.names] + [self.void]
        return [[index[part] for part in group] for group in groups if group]

    @property
    def described(self) -> list[ClassInfo]:
        pairs = enumerate(zip(self.names, self.colours, strict=True))
        return [ClassInfo(id=index, name=name, colour=colour) for index, (name, colour) in pairs]

    def find(self, name: str) -> list[int]:
        """The channels of a deployed or universal class: spelt so, or else meaning the same. Empty if there is none."""
        known = {part: [channel] for channel, part in enumerate(self.universal)}
        known |= zip(self.names, self.groups, strict=False)
        return known.get(name) or next((known[other] for other in known if canonical(other) == canonical(name)), [])

    def channels(self, names: Iterable[str]) -> list[int]:
        for name in names:
            if not self.find(name):
                raise SegError(f"There is no class '{name}' in the model. It has: {', '.join(self.universal)}.")
        return sorted({channel for name in names for channel in self.find(name)})

    def match(self, split: Split, data: Taxonomy, undrawn: Sequence[str] = ()) -> dict[str, list[int]]:
        """For each of a data set's classes, the channels that it stands for.

        A class that is listed but `undrawn` may never have been looked for, so the background can still be it.
        """
        spelling = {canonical(name): name for name in data.names} | {name: name for name in data.names}
        stated = {}
        for name, targets in split.classes.items():
            if not (own := spelling.get(name) or spelling.get(canonical(name))):
                raise SegError(f"{split.root} has no class '{name}'. It has: {', '.join(data.names)}.")
            stated[own] = self.channels(targets)
        matches = {name: stated.get(name, self.find(name)) for name in data.names}
        if BACKGROUND in matches and BACKGROUND not in stated:
            taken = {channel for name in set(matches) - {BACKGROUND, *undrawn} for channel in matches[name]}
            matches[BACKGROUND] = [channel for channel in range(len(self.universal)) if channel not in taken]
        for name, channels in matches.items():
            if not channels and name not in stated and split.unmatched == "refuse":
                raise SegError(
                    f"The class '{name}' of {split.root} matches none of the model's: {', '.join(self.universal)}. "
                    "Map it with --match, or under that split's `classes` in a recipe."
                )
        return matches


def plan_classes(recipe: Recipe, data: Sequence[Taxonomy], start: Classes | None) -> Classes:
    """`data` holds the classes of each training split."""
    names, parts, void = list(recipe.classes), recipe.parts, recipe.void
    if not names:
        if start:
            names, parts, void = list(start.names), start.parts | parts, list(dict.fromkeys(start.void + void))
        for split, taxonomy in zip(recipe.train, data, strict=True):
            # Two classes of one data set stay apart, however alike their names.
            earlier = {canonical(name) for name in [*names, *void, *(p for group in parts.values() for p in group)]}
            settled = earlier | set(map(canonical, split.classes))
            own = {canonical(name) for name in taxonomy.names if name != BACKGROUND}
            own |= {canonical(name) for targets in split.classes.values() for name in targets}
            if {canonical(name) for name in [*names, *void]} - own:
                settled.add(BACKGROUND)  # It stands for those other classes.
            if split.unmatched == "refuse":
                names += [name for name in taxonomy.names if canonical(name) not in settled]
    colours = dict(zip(names, Taxonomy.from_names(names).colours, strict=True))
    for known in reversed(data):
        colours |= zip(known.names, known.colours, strict=True)
    if start:
        colours |= zip(start.names, start.colours, strict=True)
    classes = Classes(names=names, colours=[colours[name] for name in names], parts=parts, void=void)
    universal = classes.universal
    if stray := [name for name, group in parts.items() if name not in names or not group]:
        raise SegError(f"The recipe's `parts` of '{stray[0]}' must list classes, and belong to one of its `classes`.")
    if repeated := [name for group in (names, universal) for name in group if group.count(name) > 1]:
        raise SegError(f"The recipe lists the class '{repeated[0]}' twice. Keep one.")
    if not 2 <= len(universal) < UNKNOWN:
        raise SegError(
            f"A model needs 2 to {UNKNOWN - 1} classes, and this one would have {len(universal)}. "
            "A single labelled class needs its unlabelled pixels as background."
        )
    return classes


class Labels:
    """Numbers the sets of classes that a run's masks use. A single class has its channel's number."""

    def __init__(self, classes: Classes) -> None:
        self.classes = classes
        self.sets: list[tuple[int, ...]] = [(channel,) for channel in range(len(classes.universal))]

    def number(self, channels: Sequence[int]) -> int:
        if not channels:
            return UNKNOWN
        if tuple(channels) not in self.sets:
            if len(self.sets) == UNKNOWN:
                raise SegError(f"The recipe has over {UNKNOWN} classes and sets of classes. Merge some.")
            self.sets.append(tuple(channels))
        return self.sets.index(tuple(channels))

    def named(self, names: Iterable[str]) -> int:
        return self.number(self.classes.channels(names))

    def translation(self, matches: Iterable[Sequence[int]]) -> Mask:
        """A look-up table from a data set's ids."""
        numbers = [self.number(channels) for channels in matches]
        return np.array(numbers + [UNKNOWN] * (256 - len(numbers)), np.uint8)

    def within(self, *names: str) -> Mask:
        """A look-up table: 1 for the labels that can only be these classes. Names that the model lacks add nothing."""
        channels = {channel for name in names for channel in self.classes.find(name)}
        inside = [channels.issuperset(members) for members in self.sets]
        return np.array(inside + [False] * (256 - len(inside)), np.uint8)

    def members(self) -> Floats:
        """256 x classes: whether a label leaves a class open. UNKNOWN leaves them all open."""
        table = np.ones((256, len(self.classes.universal)), np.float32)
        for number, members in enumerate(self.sets):
            table[number] = 0
            table[number, members] = 1
        return table
