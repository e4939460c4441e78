"""Records each episode's raw messages to a bag of its own."""

from collections import deque
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from otil_ros.bags.writer import BagWriter, discard, restore
from otil_ros.episodes.steps import SCORED_TOPIC, STEP_TYPE
from otil_ros.errors import OtilError, explain
from otil_ros.robot.file import ros_names
from otil_ros.robot.layout import Layout
from otil_ros.robot.messages import message_type
from otil_ros.ros.base import STEPS, OtilNode, run
from otil_ros.ros.listener import Listener
from otil_ros.ros.subscriptions import Subscription, publishers

FLUSH_SECONDS = 0.2
EXTRA_DEPTH = 100
LOOK_BACK = 1.0  # A scored episode that began this many seconds before the recording is kept whole.


class RecorderNode(OtilNode):
    parameters: ClassVar = {"out": "demos", "extra": ""}

    def __init__(self) -> None:
        super().__init__("recorder_node")
        self._folder = Path(self.required("out")).expanduser().absolute()
        self._folder.mkdir(parents=True, exist_ok=True)
        self._layout = Layout(self.robot)
        self._topics: dict[str, tuple[str, str, str]] = {}
        """For each key: its name in the bag, its type, and that type's definition."""
        for channel in (*self._layout.state, *self._layout.action):
            self._note(channel.topic, channel.signal.kind.name, channel.signal.kind.definition)
        self._note(SCORED_TOPIC, STEP_TYPE, message_type(STEP_TYPE).definition)
        extra = ros_names(self.setting("extra", str), "extra")
        marker = [self.robot.episodes.marker] if self.robot.episodes.marker else []
        self._extra: dict[str, Subscription | None] = {
            topic: None for topic in (*extra, *marker) if topic.lstrip("/") not in self._topics
        }
        self._bag: BagWriter | None = None
        self._last: Path | None = None
        self._failure = ""
        self._newest: dict[str, bytes] = {}
        self._scored: deque[bytes] = deque(maxlen=round(LOOK_BACK * self.robot.rate) + 1)
        self._scored_at = 0.0
        self._listener = Listener(self, self._layout, self._cut_short, self._hear, depth=5000)
        self.listen(STEP_TYPE, SCORED_TOPIC, self._hear_step, STEPS)
        self.every(FLUSH_SECONDS, self._flush)
        self.serve("otil/record/start", self._start)
        self.serve("otil/record/stop", self._stop)
        self.serve("otil/record/discard", self._discard)
        self.serve("otil/record/restore", lambda: f"restored {restore(self._folder)}")

    def _note(self, topic: str, kind: str, definition: str) -> None:
        # Names are stored as they are before remapping, so that the robot file finds them again.
        name = self.resolve_topic_name(topic, only_expand=True)
        self._topics[topic.lstrip("/")] = name, kind, definition

    def _find_extras(self) -> None:
        """An extra topic has whatever type its publisher has."""
        for topic, subscription in self._extra.items():
            if subscription:
                subscription.refresh()
            elif offers := publishers(self, topic):
                kind, definition = offers[0].topic_type, ""
                with suppress(OtilError):
                    definition = message_type(kind, "", tuple(self.robot.definitions)).definition
                self._note(topic, kind, definition)
                write = partial(self._write, topic.lstrip("/"))
                try:
                    self._extra[topic] = Subscription(self, topic, kind, write, EXTRA_DEPTH)
                except OtilError as error:
                    self.warn_once(f"{topic} cannot be recorded: {error}")

    def _hear(self, key: str, data: bytes) -> None:
        self._newest[key] = data
        self._write(key, data)

    def _hear_step(self, data: bytes) -> None:
        self._scored.append(data)
        self._scored_at = self.now()
        self._write(SCORED_TOPIC, data)

    def _write(self, key: str, data: bytes) -> None:
        try:
            if self._bag:
                self._bag.add_topic(*self._topics[key])
                self._bag.write(self._topics[key][0], self.get_clock().now().nanoseconds, data)
        except OSError as error:
            self._cut_short(explain(error))

    def _flush(self) -> None:
        self._find_extras()
        try:
            if self._bag:
                self._bag.flush()
        except OSError as error:
            self._cut_short(explain(error))

    def _start(self) -> str:
        if self._bag:
            raise OtilError(f"it is already recording {self._bag.path}")
        self._listener.require_state()
        if absent := [topic for topic, subscription in self._extra.items() if not subscription]:
            raise OtilError(f"nothing that can be recorded comes on {', '.join(absent)}")
        sampler, now = self._listener.sampler, self._listener.now()
        bag = self._bag = BagWriter(self._folder)
        for spec in (*self.robot.state, *self.robot.action):
            bag.add_topic(*self._topics[spec.key])
        self._last, self._failure = bag.path, ""
        # The bag opens with what is in force, since a held command may not be sent again.
        sampler.restart(now)
        in_force = sampler.in_force(now)
        held = [c for c in self._layout.action if in_force[c.places - self._layout.sensed].all()]
        for key in dict.fromkeys(c.signal.spec.key for c in (*self._layout.state, *held)):
            self._write(key, self._newest[key])
        if now - self._scored_at < LOOK_BACK / 2:
            for data in self._scored:
                self._write(SCORED_TOPIC, data)
        self._flush()
        if self._failure:
            raise OtilError(self._failure)
        return f"recording {bag.path}"

    def _stop(self) -> str:
        bag, self._bag = self._bag, None
        if bag is None:
            raise OtilError(self._failure or "it is not recording")
        bag.close()
        silent = [s.topic for s in self.robot.action if not bag.counts[self._topics[s.key][0]]]
        warning = f"; nothing came on {', '.join(silent)}, so discard it" if silent else ""
        return f"saved {bag.path}: {bag.seconds:.1f} s, {bag.counts.total()} messages{warning}"

    def _discard(self) -> str:
        if self._bag:
            self._stop()
        if self._last is None:
            raise OtilError("there is no recording to discard")
        aside, self._last = discard(self._last), None
        return f"moved to {aside}"

    def _cut_short(self, why: str) -> None:
        if self._bag:
            self._failure = f"the recording ended early ({why}); {self._last} holds it up to there"
            self.get_logger().error(self._failure)
            with suppress(OSError):  # What was flushed is readable as it is.
                self._stop()

    def status(self) -> tuple[bool, str, dict[str, Any]]:
        doing = f"recording {self._bag.path}" if self._bag else self._failure or "ready"
        well, text, figures = self._listener.status(doing, {})
        return well and not self._failure, text, figures

    def close(self) -> None:
        if self._bag:
            self.interrupted = False
            self.spin_for(FLUSH_SECONDS)  # For the messages that are still on their way.
        if self._bag:
            self.get_logger().info(self._stop())


def main() -> None:
    run(RecorderNode)


if __name__ == "__main__":
    main()
