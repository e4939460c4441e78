"""Feeds a sampler from live topics, and says why it cannot."""

import math
import time
from collections import Counter
from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from otil_ros.control.lateness import LatenessWatch
from otil_ros.errors import OtilError
from otil_ros.robot.clock import ClockWatch
from otil_ros.robot.conflict import ConflictWatch
from otil_ros.robot.layout import Layout
from otil_ros.robot.sampler import Sampler
from otil_ros.robot.signals.joints import seconds_of
from otil_ros.ros.base import OtilNode
from otil_ros.ros.causes import Cause, Finding
from otil_ros.ros.frames import Frames
from otil_ros.ros.subscriptions import Subscription, publishers
from otil_ros.vision.binding import encoder_bytes

if TYPE_CHECKING:
    from otil_ros.ros.cameras import CameraFeed

DISCOVERY = 4.0  # Seconds for the graph to appear. DDS repeats a lost announcement after three.
CLOCK_LAG = 5.0  # Simulated seconds by which a message may overtake /clock.


class Listener:
    """Subscribes to a robot's state and command topics.

    `on_jump` gets the description of a clock jump. `on_message` gets each topic's key and bytes,
    after the sampler has had them, and whether or not it could use them. With `polled`, messages
    are heard only at `poll` and `problem`, and only those that are not superseded are decoded.
    """

    def __init__(
        self,
        node: OtilNode,
        layout: Layout,
        on_jump: Callable[[str], object] = lambda jump: None,
        on_message: Callable[[str, bytes], None] = lambda key, data: None,
        depth: int = 20,
        polled: bool = False,
    ) -> None:
        self.sampler = Sampler(layout)
        self._node, self._on_jump, self._on_message, self._depth = node, on_jump, on_message, depth
        self.signals = {c.signal.spec.key: c.signal for c in (*layout.state, *layout.action)}
        self._clock = ClockWatch(node.simulated_time)
        self._conflicts = {spec.key: ConflictWatch(layout) for spec in layout.robot.state}
        self.stamps = {s.key: LatenessWatch(s.topic, s.max_age) for s in layout.robot.state}
        self.observers: list[Callable[[str, bytes], None]] = []
        """They get what `on_message` gets, and before it."""
        self._unusable: set[str] = set()
        self._counts: Counter[str] = Counter()
        self._started = self._counted = time.monotonic()
        self._waiting = False
        self._subscriptions: dict[str, Subscription] = {}
        latched = {spec.key for spec in layout.robot.state if spec.max_age == math.inf}
        self._last_poll = node.now(), time.time()
        self._polled = list(self.signals) if polled else []
        for key, signal in self.signals.items():
            hear = None if polled else partial(self._catch_up, key)
            self.follow(signal.spec.topic, signal.spec.type, hear, key in latched)
        self.frames = Frames(node, layout.robot, self._hear)
        self.cameras: CameraFeed | None = None
        self.encode(encoder_bytes(layout))
        node.every(0.25, self._look_around)

    def encode(self, encoder: bytes | None) -> None:
        """From now on, read the cameras through this encoder, in another process."""
        if encoder and not (self.cameras and self.cameras.encoder.to_bytes() == encoder):
            from otil_ros.ros.cameras import CameraFeed

            old, self.cameras = self.cameras, CameraFeed(self._node, self.sampler, encoder)
            if old:
                old.close()
            for key in self.cameras.encoder.views:
                self._subscriptions[key].close()
            self.sampler.forget()

    def follow(
        self, topic: str, kind: str, callback: Callable[[bytes], None] | None, latched: bool = False
    ) -> None:
        subscription = Subscription(self._node, topic, kind, callback, self._depth, latched)
        self._subscriptions[topic.lstrip("/")] = subscription

    def _catch_up(self, key: str, first: bytes) -> None:
        """Hear all that waits. The executor gives one message a round, and may fall behind."""
        for data in (first, *(data for data, _ in self._subscriptions[key].take())):
            try:
                self._hear(key, data)
            except OtilError as error:
                self._node.warn_unusable(self.signals[key].spec.topic, error)

    def _hear(self, key: str, data: bytes) -> None:
        now = self.now()
        self._counts[key] += 1
        try:
            self._unusable.add(key)
            places = self.sampler.hear(key, message := self.signals[key].kind.decode(data), now)
            self._unusable.remove(key)
            if key in self.stamps and len(places) and hasattr(message, "header"):
                stamp = seconds_of(message.header.stamp)
                if self._node.simulated_time and 0 < stamp - now < CLOCK_LAG:
                    stamp = now
                self.stamps[key].hear(stamp, now, places.tobytes())
            if len(self._subscriptions[key].offers) > 1 and key in self._conflicts:
                self._conflicts[key].hear(places, self.sampler.readings, time.monotonic())
        finally:
            for observer in (*self.observers, self._on_message):
                observer(key, data)

    def poll(self) -> float:
        """Hear what has come, and return the robot's time."""
        now = self.now()
        (then, wall), self._last_poll = self._last_poll, (now, time.time())
        if self.cameras:
            self._counts.update(self.cameras.poll(now))
        for key in self._polled:
            if taken := self._subscriptions[key].take():
                self._counts[key] += len(taken)
                found, came = zip(*taken, strict=True)
                walls = [each or wall for each in came]
                times = np.interp(walls, [wall, self._last_poll[1]], [min(then, now), now]).tolist()
                for problem in self.sampler.hear_many(key, times, found.__getitem__):
                    self._node.warn_once(problem)
        return now

    def now(self) -> float:
        """The robot's time. If it has jumped, all that was heard is void."""
        now = self._node.now()
        if jump := self._clock.jump(now, time.monotonic()):
            self.sampler.forget()
            for watch in self.stamps.values():
                watch.forget()
            self._on_jump(jump)
        return now

    def problem(self, key: str | None = None) -> str | None:
        """Why the state, or its part on the topic `key`, cannot be trusted now."""
        symptom = self._symptom(key)
        return symptom.text if symptom else None

    def _symptom(self, key: str | None) -> Finding | None:
        now, steady = self.poll(), time.monotonic()
        for each, watch in self._conflicts.items():
            if key in (None, each) and (conflict := watch.conflict(steady)):
                names = sorted(offer.node_name for offer in self._subscriptions[each].offers)
                topic = self._subscriptions[each].topic
                text = f"the publishers of {topic} ({', '.join(names)}) disagree: {conflict}"
                return Finding(Cause.CONFLICT, text)
        if self.cameras and (ended := self.cameras.problem()):
            return Finding(Cause.OTHER, ended)
        if stopped := self._clock.problem(steady):
            return Finding(Cause.CLOCK, stopped)
        if not (lack := self.sampler.problem(now, key)):
            return None
        if key in self._unusable:
            return Finding(Cause.UNUSABLE, lack)
        ages = self.sampler.ages(now)
        has_come = key and not math.isnan(ages.get(self.signals[key].spec.topic, 0.0))
        return Finding(Cause.STALE if has_come else Cause.MISSING, lack)

    def lateness(self) -> str | None:
        """State that comes late can be recorded, but not driven on."""
        now = self.now()
        return next(filter(None, (watch.problem(now) for watch in self.stamps.values())), None)

    def diagnosis(self, key: str | None = None) -> str | None:
        finding = self.finding(key)
        return finding.text if finding else None

    def finding(self, key: str | None = None) -> Finding | None:
        """The problem, with its cause in the graph if that shows one."""
        symptom = self._symptom(key)
        causes = (self._cause(each, bool(symptom)) for each in ([key] if key else self.signals))
        return next(filter(None, causes), symptom)

    def _cause(self, key: str, is_lacking: bool) -> Finding | None:
        if self.frames.is_derived(key):
            text = self.frames.cause(key) if is_lacking else None
            return Finding(Cause.FRAME, text) if text else None
        node, spec = self._node, self.signals[key].spec
        topic, ends = node.resolve_topic_name(spec.topic), publishers(node, spec.topic)
        is_state = key in self._conflicts
        if not is_state:
            ends = [*ends, *node.get_subscriptions_info_by_topic(topic)]
        kinds = {end.topic_type for end in ends}
        if (others := kinds - {spec.type}) and not (is_state and spec.type in kinds):
            text = f"{topic} is {others.pop()}, and the robot file says {spec.type}"
            return Finding(Cause.TYPE, text)
        if is_lacking and is_state and not kinds:
            text = f"nothing publishes {topic}; {self.instead(key, node.count_publishers)}"
            return Finding(Cause.NO_PUBLISHER, text)
        return None

    def instead(self, key: str, count: Callable[[str], int]) -> str:
        """What the graph has in place of a topic, among those for which `count` finds a node."""
        spec = self.signals[key].spec
        graph = {
            name: kinds for name, kinds in self._node.get_topic_names_and_types() if count(name)
        }
        likely = [name for name, kinds in graph.items() if spec.type in kinds]
        likely = likely or get_close_matches(self._node.resolve_topic_name(spec.topic), graph)
        return f"the graph has {', '.join(likely)}" if likely else f"the graph has no {spec.type}"

    def require_state(self) -> None:
        if diagnosis := self.diagnosis():
            raise OtilError(diagnosis)

    def _look_around(self) -> None:
        self.frames.refresh()
        for subscription in self._subscriptions.values():
            subscription.refresh()
        if time.monotonic() - self._started > DISCOVERY:
            is_waiting = self.problem() is not None
            if is_waiting and not self._waiting:
                self._node.get_logger().warning(f"waiting: {self.diagnosis()}")
            self._waiting = is_waiting

    def rates(self) -> dict[str, float]:
        """Each topic's messages for each second, since the last call."""
        steady = time.monotonic()
        seconds, self._counted = steady - self._counted, steady
        return {key: round(self._counts.pop(key, 0) / seconds, 1) for key in self.signals}

    def status(self, doing: str, figures: dict[str, Any]) -> tuple[bool, str, dict[str, Any]]:
        """A node's diagnostics, with each topic's rate and age."""
        diagnosis = self.problem() and self.diagnosis()
        rates = {f"{key} rate (Hz)": rate for key, rate in self.rates().items()}
        ages = {
            f"{topic} age (s)": round(age, 3)
            for topic, age in self.sampler.ages(self.now()).items()
        }
        text = f"waiting: {diagnosis}" if diagnosis else doing
        return not diagnosis, text, figures | rates | ages
