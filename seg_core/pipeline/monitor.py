"""A live camera's rates and latency, and why masks are not coming. Times are steady-clock seconds."""

import statistics
import threading
from collections import deque
from dataclasses import dataclass
from typing import Literal

from seg_core.pipeline.health import Health
from seg_core.pipeline.settings import SegmenterSettings

Level = Literal["ok", "warn", "error"]

_WINDOW = 3.0
_MAX_EVENTS = 1000
_ENOUGH_OF_EXPECTED = 0.8
_LARGE_FRAMES = (
    "Large best-effort frames may be getting lost: publish them reliably, "
    "or run `sysctl -w net.core.rmem_max=16777216` and launch again."
)


@dataclass(frozen=True)
class Link:
    """What the middleware knows of the camera topic."""

    topic: str
    publishers: int
    reliability: str
    mismatch: str = ""
    """Why the subscription cannot match the publisher, and the fix."""


@dataclass(frozen=True)
class Report:
    level: Level
    message: str
    values: dict[str, str]


def _rate(times: list[float]) -> float:
    return (len(times) - 1) / (times[-1] - times[0]) if len(times) > 1 and times[-1] > times[0] else 0.0


class Monitor:
    """Any thread may call it."""

    def __init__(self, settings: SegmenterSettings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._arrivals: deque[float] = deque(maxlen=_MAX_EVENTS)
        self._masks: deque[tuple[float, float, Health]] = deque(maxlen=_MAX_EVENTS)
        self._received = self._published = self._bad = 0
        self._last_bad = (-float("inf"), "")

    def frame_arrived(self, now: float) -> None:
        with self._lock:
            self._arrivals.append(now)
            self._received += 1

    def frame_refused(self, now: float, reason: str) -> None:
        with self._lock:
            self._last_bad = now, reason
            self._bad += 1

    def mask_published(self, now: float, arrived: float, health: Health) -> None:
        with self._lock:
            self._masks.append((now, now - arrived, health))
            self._published += 1

    def report(self, now: float, link: Link, skipped: int, activity: str = "") -> Report:
        """`activity` is the segmenter's: what holds up the frame that it is working on."""
        with self._lock:
            arrivals = [time for time in self._arrivals if now - time <= _WINDOW]
            masks = [mask for mask in self._masks if now - mask[0] <= _WINDOW]
            values = {
                "topic": link.topic,
                "reliability": link.reliability,
                "input_rate_hz": f"{_rate(arrivals):.1f}",
                "expected_rate_hz": f"{self._settings.expected_rate:.1f}",
                "mask_rate_hz": f"{_rate([time for time, _, _ in masks]):.1f}",
                "latency_ms": f"{1000 * statistics.median(mask[1] for mask in masks):.1f}" if masks else "",
                "age_ms": f"{1000 * statistics.median(mask[2].age for mask in masks):.1f}" if masks else "",
                "frames_received": str(self._received),
                "frames_skipped": str(skipped),
                "frames_bad": str(self._bad),
                "masks_published": str(self._published),
            }
            return Report(*self._verdict(now, link, _rate(arrivals), activity), values)

    def _verdict(self, now: float, link: Link, input_rate: float, activity: str) -> tuple[Level, str]:
        if not self._masks or now - self._masks[-1][0] > self._settings.timeout:
            return "error", activity or self._why_no_masks(now, link)
        if faults := self._masks[-1][2].faults:
            return "error", f"Masks are not fit to act on: {'; '.join(faults)}."
        if now - self._last_bad[0] <= _WINDOW:
            return "warn", f"Dropping bad frames. {self._last_bad[1]}"
        if 0 < input_rate < _ENOUGH_OF_EXPECTED * self._settings.expected_rate:
            return "warn", (
                f"Frames arrive at {input_rate:.1f} Hz, not the expected {self._settings.expected_rate:g} Hz. "
                f"{_LARGE_FRAMES}"
            )
        return "ok", "Publishing masks."

    def _why_no_masks(self, now: float, link: Link) -> str:
        if self._arrivals and now - self._arrivals[-1] <= self._settings.timeout:
            if now - self._last_bad[0] <= _WINDOW:
                return f"Frames arrive, but cannot be used. {self._last_bad[1]}"
            return "Frames arrive, but the model has not finished one. If this lasts, set a smaller size."
        if link.mismatch:
            return link.mismatch
        if not link.publishers:
            return f"No publisher on {link.topic}. Start the camera, or name its topic with image:=."
        loss = f" {_LARGE_FRAMES}" if link.reliability == "best_effort" else ""
        if self._arrivals:
            return f"Frames on {link.topic} have stopped, though its publisher is still there. Check the camera.{loss}"
        return (
            f"Publisher found on {link.topic}, but no data. If the camera runs as another user or in a container, "
            f"shared memory permissions may block it: start both with the UDP-only params/fastdds-udp.xml.{loss}"
        )
