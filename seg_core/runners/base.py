"""The contract that every runtime keeps."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from seg_core.arrays import Floats, Pixels, Size, size_of
from seg_core.errors import SegError, one_line
from seg_core.graphs.model_file import ModelFile, load_model
from seg_core.inference.segmentation import Segmentation
from seg_core.inference.sizes import resize_frame
from seg_core.runners import runner_class
from seg_core.runners.availability import CPU, Availability, Precision


class Activity:
    """What is holding up a frame for longer than a moment. Any thread may read `text`."""

    text = ""

    @contextmanager
    def doing(self, text: str) -> Iterator[None]:
        # A warning, so that it shows in a program that never set up logging.
        logging.getLogger(__name__).warning(text)
        earlier, self.text = self.text, text
        try:
            yield
        finally:
            self.text = earlier


@dataclass(frozen=True)
class Target:
    """Where and how a model runs. A runner gives exactly this, or raises."""

    backend: str
    device: str
    precision: Precision
    threads: int
    activity: Activity = field(default_factory=Activity, compare=False, repr=False)

    def __str__(self) -> str:
        threads = f", {self.threads} threads" if self.device == CPU else ""
        return f"{self.backend} ({self.device.upper()}, {self.precision}{threads})"

    def prepare(self, model: ModelFile, size: Size) -> "Runner":
        try:
            return runner_class(self.backend).prepare(model, size, self)
        except SegError:
            raise
        except Exception as error:  # The runtimes' error types share no other base.
            cause = one_line(error)
            raise SegError(
                f"{self.backend} cannot run {model.path} at {size[0]}x{size[1]}: {cause}. "
                "Try a size in multiples of 32, or export the model again."
            ) from error


class Runner(ABC):
    """A model prepared for one network size and target. One thread may use it at a time."""

    size: Size

    @staticmethod
    @abstractmethod
    def probe(accelerators: bool) -> Availability: ...

    @staticmethod
    def load(model: str | Path) -> ModelFile:
        return load_model(model)

    @classmethod
    @abstractmethod
    def prepare(cls, model: ModelFile, size: Size, target: Target) -> "Runner": ...

    @abstractmethod
    def logits(self, rgb: Pixels) -> Floats:
        """The bare network: a contiguous picture of the network's size to new C x h x w logits, or a classifier's C."""

    def segment(self, rgb: Pixels, void: bool) -> Segmentation:
        """A frame of any size to its result."""
        return Segmentation(self.logits(resize_frame(np.ascontiguousarray(rgb), self.size)), size_of(rgb), void)
