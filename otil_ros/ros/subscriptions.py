"""Subscriptions that take on their publishers' quality of service."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from otil_ros.ros.base import OtilNode


def publishers(node: Any, topic: str) -> list[Any]:
    return list(node.get_publishers_info_by_topic(node.resolve_topic_name(topic)))


def suited_qos(offers: list[Any], depth: int, latched: bool = False) -> QoSProfile:
    """Reliable wherever every publisher is; a reliable reader hears no other."""
    profiles = [offer.qos_profile for offer in offers]
    qos = QoSProfile(depth=depth)
    if any(profile.reliability != ReliabilityPolicy.RELIABLE for profile in profiles):
        qos.reliability = ReliabilityPolicy.BEST_EFFORT
    if latched and all(p.durability == DurabilityPolicy.TRANSIENT_LOCAL for p in profiles):
        qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
    return qos


class _Unattended(ReentrantCallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        return False


@dataclass
class Subscription:
    """With no `callback`, messages wait for `take`, at a fraction of the executor's cost."""

    node: OtilNode
    topic: str
    kind: str
    callback: Callable[[bytes], None] | None
    depth: int
    latched: bool = False

    def __post_init__(self) -> None:
        self._handle: Any = None
        self._is_closed = False
        self.refresh()

    def close(self) -> None:
        """Receive no more, and only keep `offers`."""
        if not self._is_closed:
            self.node.destroy_subscription(self._handle)
        self._is_closed = True

    def refresh(self) -> None:
        self.offers = publishers(self.node, self.topic)
        if self._is_closed:
            return
        qos = suited_qos(self.offers, self.depth, self.latched)
        if self._handle:
            if not self.offers or qos == self._handle.qos_profile:
                return
            self.node.destroy_subscription(self._handle)
        group = None if self.callback else _Unattended()
        callback = self.callback or (lambda data: None)
        self._handle = self.node.listen(self.kind, self.topic, callback, qos, group)

    def take(self) -> list[tuple[bytes, float]]:
        """The messages that wait, each with the wall time at which it came, or 0 if unknown."""
        if self._is_closed:
            return []
        found, subscription = [], self._handle
        with subscription.handle:
            while taken := subscription.handle.take_message(subscription.msg_type, True):
                found.append((taken[0], taken[1]["received_timestamp"] / 1e9))
        return found
