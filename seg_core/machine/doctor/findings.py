"""What a check reports."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

Level = Literal["ok", "note", "warning", "error"]
"""A note needs no action. With a warning seg_ros runs, but not as well as it could here. An error must be fixed."""


@dataclass(frozen=True)
class Finding:
    topic: str
    level: Level
    text: str
    fix: str = ""
    """A command."""
    facts: dict[str, Any] = field(default_factory=dict)
    """What the text says, for programs."""


def as_text(findings: Iterable[Finding]) -> str:
    lines = []
    for found in findings:
        lines.append(f"{found.level:9}{found.topic:13}{found.text}")
        if found.fix:
            lines.append(f"{'':22}Run: {found.fix}")
    return "\n".join(lines)


def summary(findings: list[Finding]) -> str:
    counts = {level: sum(found.level == level for found in findings) for level in ("error", "warning")}
    problems = [f"{count} {level}{'s' * (count > 1)}" for level, count in counts.items() if count]
    return f"{' and '.join(problems)}." if problems else "Nothing needs fixing."
