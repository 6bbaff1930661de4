"""A subscription that follows its publisher's type and QoS, whenever the publisher appears."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from seg_core.pipeline.monitor import Link


@dataclass(frozen=True)
class _Choice:
    topic: str
    message_type: type
    reliable: bool
    latched: bool


class MatchedSubscription:
    """Call `refresh` on a timer. The callback gets the message's type and its serialised bytes.

    Best effort would match any publisher, but loses about half of a large camera's frames.
    topics: full names, in order of preference.
    latch: also fetch the last message of a transient-local publisher.
    """

    def __init__(
        self,
        node: Node,
        topics: list[str],
        types: list[type],
        callback: Callable[[type, bytes], None],
        reliability: str = "auto",
        latch: bool = False,
    ) -> None:
        self._node, self._topics, self._callback = node, topics, callback
        self._reliability, self._latch = reliability, latch
        self._types = {f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}": kind for kind in types}
        self._choice = _Choice(topics[0], types[0], reliability != "best_effort", latched=False)
        self._subscription = self._subscribe()
        self.link = self.refresh()

    def refresh(self) -> Link:
        offers = ((topic, self._node.get_publishers_info_by_topic(topic)) for topic in self._topics)
        topic, publishers = next((offer for offer in offers if offer[1]), (self._topics[0], []))
        mismatch = ""
        if usable := [publisher for publisher in publishers if publisher.topic_type in self._types]:
            profiles = [publisher.qos_profile for publisher in usable]
            offered = all(profile.reliability == ReliabilityPolicy.RELIABLE for profile in profiles)
            reliable = offered if self._reliability == "auto" else self._reliability == "reliable"
            latched = all(profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for profile in profiles)
            self._switch(_Choice(topic, self._types[usable[0].topic_type], reliable, latched and self._latch))
            if reliable and not offered:
                mismatch = (
                    f"Incompatible QoS on {topic}: the publisher's reliability is best_effort, "
                    "but the parameter reliability asks for reliable. Set it to auto."
                )
        elif publishers:
            mismatch = f"{topic} carries {publishers[0].topic_type}. Give a topic of {' or '.join(self._types)}."
        self.link = Link(topic, len(publishers), "reliable" if self._choice.reliable else "best_effort", mismatch)
        return self.link

    def _switch(self, choice: _Choice) -> None:
        if choice != self._choice:
            self._node.destroy_subscription(self._subscription)
            self._choice = choice
            self._subscription = self._subscribe()

    def _subscribe(self) -> Any:
        choice = self._choice
        profile = QoSProfile(
            depth=1,
            reliability=ReliabilityPolicy.RELIABLE if choice.reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if choice.latched else DurabilityPolicy.VOLATILE,
        )
        callback = partial(self._callback, choice.message_type)
        return self._node.create_subscription(choice.message_type, choice.topic, callback, profile, raw=True)
