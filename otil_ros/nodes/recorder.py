"""Records each episode's raw messages to a bag of its own."""

import os
from collections import deque
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from otil_ros.arrays import Mask
from otil_ros.bags.writer import BagWriter, discard, restore
from otil_ros.episodes.steps import SCORED_TOPIC, STEP_TYPE
from otil_ros.errors import OtilError, explain, readable
from otil_ros.robot.file import ros_names
from otil_ros.robot.layout import Layout
from otil_ros.robot.messages import message_type
from otil_ros.robot.shorthand import TF
from otil_ros.robot.signals.camera import IMAGE_TYPES
from otil_ros.ros.base import STEPS, Interrupted, OtilNode, run
from otil_ros.ros.listener import Listener
from otil_ros.ros.scheduling import give_way
from otil_ros.ros.seniority import Seniority
from otil_ros.ros.subscriptions import Subscription, publishers

FLUSH_SECONDS = 0.2
DEPTH, EXTRA_DEPTH, IMAGE_DEPTH = 5000, 100, 120
SPOILT = 0.5  # Seconds without the state, after which a take must be recorded again.
LOOK_BACK = 1.0  # A scored episode that began this many seconds before the recording is kept whole.


class RecorderNode(OtilNode):
    parameters: ClassVar = {"out": "demos", "extra": ""}

    def __init__(self) -> None:
        super().__init__("recorder_node")
        self._folder = Path(os.path.expanduser(self.required("out"))).absolute()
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
        self._needed = list(self._extra)
        # With all of TF, other frames can be picked later.
        for source in {spec.source for spec in self.robot.state if spec.source}:
            for topic in (source.topic, f"{source.topic}_static") if source.type == TF else ():
                self._extra.setdefault(topic, None)
        self._static: dict[tuple[str, bytes], None] = {}
        self._bag: BagWriter | None = None
        self._began = 0.0
        self._lack: tuple[float, str] | None = None
        """Since when the state has been missing, and why."""
        self._holes: list[tuple[float, float, str]] = []
        self._last: Path | None = None
        self._failure = ""
        self._newest: dict[tuple[str, bytes], tuple[int, bytes]] = {}
        """The time and bytes of the last message, for each topic and each set of its readings."""
        self._lasts = np.zeros(len(self._layout.names))
        self._scored: deque[bytes] = deque(maxlen=round(LOOK_BACK * self.robot.rate) + 1)
        self._scored_at = 0.0
        depth = IMAGE_DEPTH if any(s.type in IMAGE_TYPES for s in self.robot.state) else DEPTH
        self._listener = Listener(self, self._layout, self._cut_short, self._hear, depth=depth)
        self._seniority = Seniority(self, "otil/record/start")
        self.listen(STEP_TYPE, SCORED_TOPIC, self._hear_step, STEPS)
        self.every(FLUSH_SECONDS, self._tend)
        self.serve("otil/record/start", self._start)
        self.serve("otil/record/stop", self._stop)
        self.serve("otil/record/discard", self._discard)
        self.serve("otil/record/restore", lambda: f"restored {restore(self._folder)}")
        give_way()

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
                is_static = topic.endswith("_static") and kind == TF
                write = partial(self._hear_static if is_static else self._write, topic.lstrip("/"))
                try:
                    self._extra[topic] = Subscription(
                        self, topic, kind, write, EXTRA_DEPTH, is_static
                    )
                except OtilError as error:
                    self.warn_once(f"{topic} cannot be recorded: {error}")

    def _hear(self, key: str, data: bytes) -> None:
        lasts = np.nan_to_num(self._listener.sampler.freshness.last)
        given, self._lasts = lasts != self._lasts, lasts
        if len(self._newest) < DEPTH:
            self._newest[key, given.tobytes()] = self.get_clock().now().nanoseconds, data
        self._write(key, data)

    def _hear_static(self, key: str, data: bytes) -> None:
        if len(self._static) < DEPTH:
            self._static[key, data] = None
        self._write(key, data)

    def _hear_step(self, data: bytes) -> None:
        self._scored.append(data)
        self._scored_at = self.now()
        self._write(SCORED_TOPIC, data)

    def _write(self, key: str, data: bytes, when: int = 0) -> None:
        try:
            if self._bag:
                self._bag.add_topic(*self._topics[key])
                when = when or self.get_clock().now().nanoseconds
                self._bag.write(self._topics[key][0], when, data)
        except OSError as error:
            self._cut_short(explain(error))

    def _tend(self) -> None:
        if rival := self._seniority.senior(is_busy=bool(self._bag)):
            if self._bag and rival.is_busy:  # It has the same take.
                self._discard()
            raise OtilError(f"another recorder answers otil/record/start already: {rival.name}")
        self._find_extras()
        self._watch()
        self._flush()

    def _watch(self) -> None:
        """Say at once if the state stops during a take, while it can still be recorded again."""
        seconds = self._listener.now() - self._began
        if not self._bag or not self._listener.problem():
            self._lack = None
        elif self._lack is None:  # Its messages may only be waiting in our own queue.
            self._lack = max(seconds - FLUSH_SECONDS, 0), self._listener.diagnosis() or ""
        elif self._holes and self._holes[-1][0] == self._lack[0]:
            self._holes[-1] = self._lack[0], seconds, self._lack[1]
        else:
            self._holes.append((self._lack[0], seconds, self._lack[1]))
            self.get_logger().error(readable(f"the take lacks its state: {self._lack[1]}"))

    def _flush(self) -> None:
        try:
            if self._bag:
                self._bag.flush()
        except OSError as error:
            self._cut_short(explain(error))

    def _start(self) -> str:
        if self._bag:
            raise OtilError(f"it is already recording {self._bag.path}")
        self._listener.require_state()
        if absent := [topic for topic in self._needed if not self._extra[topic]]:
            raise OtilError(f"nothing that can be recorded comes on {', '.join(absent)}")
        sampler, now = self._listener.sampler, self._listener.now()
        bag = self._bag = BagWriter(self._folder)
        for spec in (*self.robot.state, *self.robot.action):
            bag.add_topic(*self._topics[spec.key])
        self._last, self._failure = bag.path, ""
        self._began, self._lack, self._holes = now, None, []
        # The bag opens with what is in force, since a held command may not be sent again.
        sampler.restart(now)
        in_force = sampler.in_force(now)
        for key, when, data in self._in_force(
            np.append(np.ones(self._layout.sensed, bool), in_force)
        ):
            # A trajectory keeps the time at which it came, or it would start over.
            self._write(key, data, when * self._listener.signals[key].timed)
        for key, data in self._static:
            self._write(key, data)
        if now - self._scored_at < LOOK_BACK / 2:
            for data in self._scored:
                self._write(SCORED_TOPIC, data)
        self._flush()
        if self._failure:
            raise OtilError(self._failure)
        return f"recording {bag.path}"

    def _in_force(self, wanted: Mask) -> list[tuple[str, int, bytes]]:
        """The last messages that give the wanted readings, oldest first."""
        found = []
        for (key, given), last in sorted(self._newest.items(), key=lambda each: -each[1][0]):
            own = np.frombuffer(given, bool) & [c.topic == key for c in self._layout.coordinates]
            if (own & wanted).any():
                found.append((key, *last))
                wanted = wanted & ~own
        return found[::-1]

    def _stop(self) -> str:
        if (bag := self._bag) is None:
            raise OtilError(self._failure or "it is not recording")
        self._watch()
        seconds = self._listener.now() - self._began
        self._close_bag()
        saved = f"{bag.path}: {seconds:.1f} s, {bag.counts.total()} messages"
        if self._holes:
            first, _, cause = self._holes[0]
            missing = sum(end - start for start, end, _ in self._holes)
            saved += f"; the state is missing for {missing:.1f} s, from {first:.1f} s on ({cause})"
            if missing > SPOILT or self._lack:
                raise OtilError(f"discard this take and record it again. It is {saved}")
        commands = [spec for spec in self.robot.action if not spec.server]
        silent = [spec.topic for spec in commands if not bag.counts[self._topics[spec.key][0]]]
        if silent:
            advice = ", so discard it" * (len(silent) == len(commands))
            saved += f"; nothing came on {', '.join(dict.fromkeys(silent))}{advice}"
        return f"saved {saved}"

    def _close_bag(self) -> None:
        bag, self._bag = self._bag, None
        if bag:
            bag.close()

    def _discard(self) -> str:
        self._close_bag()
        if self._last is None:
            raise OtilError("there is no recording to discard")
        aside, self._last = discard(self._last), None
        return f"moved to {aside}"

    def _cut_short(self, why: str) -> None:
        if self._bag:
            self._failure = f"the recording ended early ({why}); {self._last} holds it up to there"
            self.get_logger().error(readable(self._failure))
            with suppress(OSError):  # What was flushed is readable as it is.
                self._close_bag()

    def status(self) -> tuple[bool, str, dict[str, Any]]:
        doing = f"recording {self._bag.path}" if self._bag else self._failure or "ready"
        well, text, figures = self._listener.status(doing, {})
        if self._bag and self._holes:
            well, text = False, f"{doing}, but the take lacks its state: {self._holes[-1][2]}"
        return well and not self._failure, text, figures

    def close(self) -> None:
        if self._bag:
            self.interrupted = False
            with suppress(Interrupted):  # A second signal only cuts this wait short.
                self.spin_for(FLUSH_SECONDS)  # For the messages that are still on their way.
        if self._bag:
            try:
                self.get_logger().info(readable(self._stop()))
            except OtilError as error:
                self.get_logger().error(explain(error))


def main() -> None:
    run(RecorderNode)


if __name__ == "__main__":
    main()
