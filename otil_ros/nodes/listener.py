"""Feeds a sampler from live topics, and says why it cannot."""

import math
import time
from collections import Counter
from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from otil_ros.errors import OtilError
from otil_ros.nodes.base import OtilNode
from otil_ros.robot.clock import ClockWatch
from otil_ros.robot.layout import Layout
from otil_ros.robot.sampler import Sampler
from otil_ros.robot.spec import StateSpec

DISCOVERY = 3.0  # Seconds that the graph gets to appear, before a wait is worth a warning.


class Listener:
    """Subscribes to a robot's state and command topics.

    `on_jump` gets the description of a clock jump. `on_message` gets each topic's key and bytes,
    after the sampler has had them, and whether or not it could use them.
    """

    def __init__(
        self,
        node: OtilNode,
        layout: Layout,
        on_jump: Callable[[str], object],
        on_message: Callable[[str, bytes], None] = lambda key, data: None,
        depth: int = 20,
    ) -> None:
        self.sampler = Sampler(layout)
        self._node, self._on_jump, self._on_message, self._depth = node, on_jump, on_message, depth
        self._signals = {c.signal.spec.key: c.signal for c in (*layout.state, *layout.action)}
        self._clock = ClockWatch(node.simulated_time)
        self._subscriptions: dict[str, tuple[tuple[bool, bool], Any]] = {}
        self._counts: Counter[str] = Counter()
        self._started = self._counted = time.monotonic()
        self._waiting = False
        self._subscribe()
        node.every(0.25, self._look_around)

    def _subscribe(self) -> None:
        """Be reliable wherever every publisher is; a reliable reader hears no other."""
        for key, signal in self._signals.items():
            spec = signal.spec
            offers = [info.qos_profile for info in self._publishers(spec.topic)]
            reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers)
            latched = (
                isinstance(spec, StateSpec)
                and spec.max_age == math.inf
                and all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers)
            )
            if key in self._subscriptions:
                if not offers or self._subscriptions[key][0] == (reliable, latched):
                    continue
                self._node.destroy_subscription(self._subscriptions[key][1])
            qos = QoSProfile(
                depth=self._depth,
                reliability=ReliabilityPolicy.RELIABLE
                if reliable
                else ReliabilityPolicy.BEST_EFFORT,
                durability=DurabilityPolicy.TRANSIENT_LOCAL
                if latched
                else DurabilityPolicy.VOLATILE,
            )
            subscription = self._node.listen(spec.type, spec.topic, partial(self._hear, key), qos)
            self._subscriptions[key] = (reliable, latched), subscription

    def _publishers(self, topic: str) -> list[Any]:
        return list(self._node.get_publishers_info_by_topic(self._node.resolve_topic_name(topic)))

    def _hear(self, key: str, data: bytes) -> None:
        now = self.now()
        self._counts[key] += 1
        try:
            self.sampler.hear(key, self._signals[key].kind.decode(data), now)
        finally:
            self._on_message(key, data)

    def now(self) -> float:
        """The robot's time. If it has jumped, all that was heard is void."""
        now = self._node.now()
        if jump := self._clock.jump(now, time.monotonic()):
            self.sampler.forget()
            self._on_jump(jump)
        return now

    def problem(self) -> str | None:
        """Why the state cannot be trusted now, if it cannot."""
        now = self.now()
        return self._clock.problem(time.monotonic()) or self.sampler.problem(now)

    def diagnosis(self) -> str | None:
        """The problem, with its cause in the graph if that shows one."""
        problem = self.problem()
        for key, signal in self._signals.items():
            spec = signal.spec
            kinds = {info.topic_type for info in self._publishers(spec.topic)}
            topic = self._node.resolve_topic_name(spec.topic)
            if kinds and spec.type not in kinds:
                return f"{topic} is {kinds.pop()}, and the robot file says {spec.type}"
            if problem and not kinds and any(key == state.key for state in self._node.robot.state):
                return f"nothing publishes {topic}; {self._instead(topic, spec.type)}"
        return problem

    def _instead(self, topic: str, kind: str) -> str:
        graph = {
            n: kinds
            for n, kinds in self._node.get_topic_names_and_types()
            if self._node.count_publishers(n)
        }
        likely = [name for name, kinds in graph.items() if kind in kinds]
        likely = likely or get_close_matches(topic, graph)
        return f"the graph has {', '.join(likely)}" if likely else f"the graph has no {kind}"

    def require_state(self) -> None:
        if diagnosis := self.diagnosis():
            raise OtilError(diagnosis)

    def _look_around(self) -> None:
        self._subscribe()
        if time.monotonic() - self._started > DISCOVERY:
            diagnosis = self.diagnosis()
            if diagnosis and not self._waiting:
                self._node.get_logger().warning(f"waiting: {diagnosis}")
            self._waiting = diagnosis is not None

    def status(self, doing: str, figures: dict[str, Any]) -> tuple[bool, str, dict[str, Any]]:
        """A node's diagnostics, with each topic's age, and its rate since the last call."""
        steady = time.monotonic()
        seconds, self._counted = steady - self._counted, steady
        rates = {
            f"{key} rate (Hz)": round(self._counts.pop(key, 0) / seconds, 1)
            for key in self._signals
        }
        ages = {
            f"{topic} age (s)": round(age, 3)
            for topic, age in self.sampler.ages(self.now()).items()
        }
        diagnosis = self.diagnosis()
        return (
            not diagnosis,
            f"waiting: {diagnosis}" if diagnosis else doing,
            figures | rates | ages,
        )
