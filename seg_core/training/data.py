"""A recipe's data: opened, checked, completed and translated to one set of labels."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from seg_core.datasets.checks import refuse_overlap
from seg_core.datasets.dataset import BACKGROUND
from seg_core.datasets.taxonomy import same_name
from seg_core.errors import SegError
from seg_core.recordings.images import list_images, spread
from seg_core.training.classes import Classes, Labels, plan_classes
from seg_core.training.completion import complete, completed_classes
from seg_core.training.recipe import Recipe, Split
from seg_core.training.run_folder import OUTLINES, TEACHER
from seg_core.training.sources import OpenSplit, Source, open_split
from seg_core.training.teacher import teach

CALIBRATION_PICTURES = 48


@dataclass(frozen=True)
class Data:
    labels: Labels
    training: list[Source]
    """The recipe's training splits, and then its teacher's folders."""
    validation: list[Source]

    def digest(self) -> str:
        digest = hashlib.sha256()
        for source in self.training:
            digest.update(repr([sample.image.name for sample in source.samples]).encode() + source.pixels.tobytes())
        return digest.hexdigest()


def training_pictures(recipe: Recipe, splits: list[OpenSplit], data_root: Path) -> list[tuple[list[Path], float]]:
    """Each source's pictures, and its share."""
    taught = recipe.teacher.folders if recipe.teacher else []
    labelled = zip(splits, recipe.train, strict=True)
    return [([sample.image for sample in split.samples], settings.share) for split, settings in labelled] + [
        (list_images(data_root / folder.images), folder.share) for folder in taught
    ]


def choose_calibration(pictures: list[tuple[list[Path], float]]) -> list[Path]:
    total = sum(share for _, share in pictures)
    return [
        paths[index]
        for paths, share in pictures
        for index in spread(len(paths), max(1, round(CALIBRATION_PICTURES * share / total)))
    ]


class OpenData:
    """Everything that can be checked before the run's folder exists, and before any model labels a picture."""

    def __init__(self, recipe: Recipe, data_root: Path, start: Classes | None) -> None:
        self.recipe, self.data_root = recipe, data_root
        self.splits = [open_split(split, data_root) for split in recipe.train]
        held_out = [open_split(split, data_root) for split in recipe.validation]
        taxonomies = [
            completed_classes(split.classes, settings.outlines) if settings.outlines else split.classes
            for split, settings in zip(self.splits, recipe.train, strict=True)
        ]
        self.labels = Labels(plan_classes(recipe, taxonomies, start))
        for settings, taxonomy in zip(recipe.train, taxonomies, strict=True):
            self.labels.classes.match(settings, taxonomy)
        self.labels.classes.channels(recipe.mentioned_classes())
        self.pictures = training_pictures(recipe, self.splits, data_root)
        self.validation = [Source(split, self.labels) for split in held_out]
        refuse_overlap(
            [path for paths, _ in self.pictures for path in paths],
            [sample.image for split in held_out for sample in split.samples],
        )
        self.plain = {
            index: Source(split, self.labels)
            for index, split in enumerate(self.splits)
            if not recipe.train[index].outlines
        }
        for index, source in self.plain.items():
            self._check_background(source, recipe.train[index])
            if not source.totals.any():
                raise SegError(
                    f"{recipe.train[index].root} labels no pixel in its split '{recipe.train[index].split}'."
                )

    def _check_background(self, source: Source, split: Split) -> None:
        """With one class left over, every gap in the labels would be taught as that class."""
        classes, channels = self.labels.classes, source.matches.get(BACKGROUND, [])
        stated = any(same_name(name, BACKGROUND) for name in split.classes)
        if len(channels) != 1 or stated or BACKGROUND in source.undrawn:
            return
        if (left := classes.universal[channels[0]]) not in (BACKGROUND, "other", *classes.void):
            raise SegError(
                f"The unlabelled pixels of {split.root} would all be learned as '{left}', the only class left. If they "
                f"are, match {BACKGROUND}={left}; if not, set unlabelled to unknown."
            )

    def describe(self, data: Data) -> str:
        """How the labels are read."""
        universal = self.labels.classes.universal
        lines = [f"Classes: {', '.join(self.labels.classes.names)}"]
        for split, source in zip(self.splits, data.training, strict=False):
            matches = source.matches
            targets = {name: " or ".join(universal[channel] for channel in matches[name]) for name in matches}
            lines.append(f"{split.settings.root}/{split.settings.split}: {len(split.samples)} pictures")
            lines += [f"  {name} = {target or 'ignored'}" for name, target in targets.items() if target != name]
            lines += [f"  {note}" for note in split.notes]
        return "\n".join(lines)

    def label(self, folder: Path) -> Data:
        """Model-made labels are kept in `folder`."""
        training = [
            Source(complete(split, settings.outlines, folder / OUTLINES), self.labels)
            if settings.outlines
            else self.plain[index]
            for index, (split, settings) in enumerate(zip(self.splits, self.recipe.train, strict=True))
        ]
        taught = teach(self.recipe, training[0], self.labels, self.data_root, folder / TEACHER)
        return Data(self.labels, training + [Source(split, self.labels) for split in taught], self.validation)
