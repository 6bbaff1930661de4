"""What a backend can do on this computer."""

import sys
from dataclasses import dataclass, field
from typing import Literal, get_args

Precision = Literal["int8", "float16", "float32"]
PRECISIONS: tuple[Precision, ...] = get_args(Precision)
AGREEMENT = {"float32": 0.999, "float16": 0.99, "int8": 0.9}
"""The share of a mask that must equal float32's. Sound INT8 runtimes differ by 3%, so 90% catches gross faults."""
CPU, CUDA = "cpu", "cuda"
PIP = f"{sys.executable} -m pip"


@dataclass(frozen=True)
class Availability:
    version: str = ""
    """Empty if the runtime was not loaded."""
    offers: dict[str, tuple[Precision, ...]] = field(default_factory=dict)
    """The precisions of each device that works, in the order in which `auto` prefers them."""
    reason: str = ""
    """Why the backend cannot run. If it can, why it lacks an accelerator."""
    fix: str = ""
    """The command that removes that reason."""

    @property
    def usable(self) -> bool:
        return bool(self.offers)

    @property
    def devices(self) -> tuple[str, ...]:
        return tuple(self.offers)

    @property
    def precisions(self) -> tuple[Precision, ...]:
        """Those of any device."""
        return tuple(name for name in PRECISIONS if any(name in offer for offer in self.offers.values()))

    @property
    def advice(self) -> str:
        return f"{self.reason}. Run: {self.fix}" if self.reason else ""
