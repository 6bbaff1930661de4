"""From lists of models, backends, devices, precisions and sizes to the combinations that run here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

from seg_core.arrays import Size
from seg_core.errors import SegError
from seg_core.inference.segmenter import Segmenter
from seg_core.machine.isolation import CrashError, isolated
from seg_core.runners import BACKENDS, Availability, probe
from seg_core.runners.choice import AUTO
from seg_core.zoo import CHECKPOINT_SUFFIX


@dataclass(frozen=True)
class Setup:
    """The arguments of a Segmenter."""

    model: str
    backend: str = AUTO
    device: str = AUTO
    precision: str = AUTO
    size: Size | None = None
    threads: int | None = None

    def __str__(self) -> str:
        return " ".join([self.backend, *(word for word in (self.device, self.precision) if word != AUTO)])

    def open(self) -> Segmenter:
        return Segmenter(self.model, self.size, self.backend, self.threads, self.precision, self.device)

    def resolved(self) -> "Setup":
        """What would really run. It prepares no network, so it is quick."""
        real = self.open()
        return Setup(self.model, real.backend, real.device, real.precision, real.size, real.threads)


@dataclass(frozen=True)
class Skipped:
    setup: Setup
    reason: str


Plan = dict[Setup, Setup | Skipped]
"""Each combination as it was asked for, and what became of it."""


@dataclass(frozen=True)
class Sweep:
    """An empty list stands for all that this computer offers; for sizes, the model's own."""

    models: Sequence[str]
    backends: Sequence[str] = ()
    devices: Sequence[str] = ()
    precisions: Sequence[str] = ()
    sizes: Sequence[Size] = ()
    threads: int | None = None

    def plan(self, unnamed_backends: Sequence[str] = ()) -> Plan:
        """`unnamed_backends` replace the default ones. Like those, they are skipped where they cannot run."""
        plan: Plan = {}
        for backend in self.backends or unnamed_backends or self._default_backends():
            try:
                plan |= isolated(partial(self._plan_backend, backend))
            except CrashError as error:
                reason = f"The {backend} backend cannot run. {error} Run: seg doctor"
                plan |= {asked: Skipped(asked, reason) for asked in self._combinations(backend, Availability())}
        self.require_named(plan)
        return plan

    def require_named(self, plan: Plan, cause: str = "") -> None:
        """Every combination of the values that were named must run in at least one form. `cause` is the error then."""
        forms: dict[Setup, list[Setup | Skipped]] = {}
        for asked, outcome in plan.items():
            named = replace(
                asked,
                backend=asked.backend if self.backends else AUTO,
                device=asked.device if self.devices else AUTO,
                precision=asked.precision if self.precisions else AUTO,
            )
            forms.setdefault(named, []).append(outcome)
        for named, outcomes in forms.items():
            reasons = [outcome.reason for outcome in outcomes if isinstance(outcome, Skipped)]
            if len(reasons) == len(outcomes):
                if not cause and len(set(reasons)) > 1:
                    isolated(named.resolved)  # Raises the one refusal that `seg run` would give.
                raise SegError(cause or reasons[0])

    def _default_backends(self) -> list[str]:
        """No vehicle runs PyTorch, so it joins in only for a checkpoint."""
        has_checkpoint = any(model.endswith(CHECKPOINT_SUFFIX) for model in self.models)
        return [backend for backend in BACKENDS if backend != "pytorch" or has_checkpoint]

    def _plan_backend(self, backend: str) -> Plan:
        plan: Plan = {}
        for asked in self._combinations(backend, Availability() if backend == AUTO else probe(backend)):
            try:
                plan[asked] = asked.resolved()
            except SegError as error:
                plan[asked] = Skipped(asked, str(error))
        return plan

    def _combinations(self, backend: str, found: Availability) -> list[Setup]:
        sizes: Sequence[Size | None] = self.sizes or [None]
        return [
            Setup(model, backend, device, precision, size, self.threads)
            for model, device in product(self.models, self.devices or found.devices or [AUTO])
            for precision in self.precisions or found.offers.get(device) or found.precisions or [AUTO]
            for size in sizes
        ]
