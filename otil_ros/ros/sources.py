"""Who publishes a robot's state, and who obeys its commands."""

import math
import time
from typing import Any

from otil_ros.robot.shorthand import TF
from otil_ros.ros.base import OtilNode

SIMULATOR = "sim_node"
# These listen to command topics, and obey none.
ONLOOKERS = ("bridge_node", "reward_node", "recorder_node", "otil_", "rosbag2", "_ros2cli")
REFRESH = 0.2  # Seconds between whole looks at the graph. A new count prompts one at once.


def controllers(node: Any, topic: str) -> list[Any]:
    """The subscribers to a topic, by its whole name, that may obey it."""
    ends = node.get_subscriptions_info_by_topic(topic)
    return [
        end
        for end in ends
        if not end.node_name.startswith(ONLOOKERS) and end.node_name != node.get_name()
    ]


class Sources:
    """Once it has seen our simulator, or if it is `simulated`, no other robot will do.

    Left out are the topics that are published once, and TF, where publishers come and go.
    """

    def __init__(self, node: OtilNode, simulated: bool) -> None:
        self._node, self.simulated = node, simulated
        specs = [spec for spec in node.robot.state if spec.max_age != math.inf]
        names = [spec.topic for spec in specs]
        names += [spec.source.topic for spec in specs if spec.source and spec.source.type != TF]
        self._topics = sorted(set(map(node.resolve_topic_name, names)))
        self._ends: dict[str, list[Any]] = {topic: [] for topic in self._topics}
        self._simulated_topics: set[str] = set()
        self._identities: frozenset[bytes] = frozenset()
        self._looked = -math.inf

    def identities(self) -> frozenset[bytes]:
        node, now = self._node, time.monotonic()
        is_same = all(node.count_publishers(t) == len(ends) for t, ends in self._ends.items())
        if not is_same or now - self._looked > REFRESH:
            self._look()
        return self._identities

    def _look(self) -> None:
        self._ends = {t: self._node.get_publishers_info_by_topic(t) for t in self._topics}
        self._identities = frozenset(
            bytes(end.endpoint_gid) for ends in self._ends.values() for end in ends
        )
        self._simulated_topics |= {t for t in self._topics if SIMULATOR in self._names(t)}
        self.simulated |= bool(self._simulated_topics)
        self._looked = time.monotonic()

    def _names(self, topic: str) -> set[str]:
        return {end.node_name for end in self._ends[topic]}

    def problem(self) -> str | None:
        """Why a node that belongs to a simulation must not command this robot."""
        self._look()
        for topic in self._simulated_topics or (self._topics if self.simulated else ()):
            if (names := self._names(topic)) != {SIMULATOR}:
                others = ", ".join(sorted(names - {SIMULATOR})) or "nothing"
                return f"it commands only a simulation, and {topic} is published by {others}"
        return None
