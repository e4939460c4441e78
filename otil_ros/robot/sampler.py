"""Turns messages, whenever they come, into one step per tick."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from otil_ros.arrays import Floats, Indices, Mask
from otil_ros.errors import OtilError
from otil_ros.robot.coordinate import Kind
from otil_ros.robot.freshness import HISTORY, Freshness
from otil_ros.robot.layout import Channel, Layout
from otil_ros.robot.motion import Motion
from otil_ros.robot.signals.joints import JointTrajectory, seconds_of
from otil_ros.robot.turns import Turns

DRIFT = 0.01  # A robot that has moved this far away from a position target no longer follows it.
SAME_CLOCK = 1.0  # Seconds within which a trajectory's stamp is surely on the state's clock.


class Transition(NamedTuple):
    state: Floats
    action: Floats
    next_state: Floats


_Parts = list[tuple[Indices, Floats | Motion]]


class Sampler:
    """Holds the newest value of every reading. Times are seconds on any one clock.

    `epoch` is what the receiver's ROS clock showed at time zero of that clock.
    """

    def __init__(self, layout: Layout, epoch: float = 0.0) -> None:
        self.layout = layout
        self.readings = np.full(len(layout.names), np.nan)
        self.freshness = Freshness(layout)
        self.turns = Turns(layout)
        self.assumed = np.full(len(layout.action_names), np.nan)
        """For a position command that nothing measures: its value until it is first heard."""
        self._channels: dict[str, list[Channel]] = {}
        for channel in (*layout.state, *layout.action):
            self._channels.setdefault(channel.signal.spec.key, []).append(channel)
        self._widths = {
            key: sum(len(channel.places) for channel in channels)
            for key, channels in self._channels.items()
        }
        self._may_wrap = {
            key: any(self.turns.possible[channel.places].any() for channel in channels)
            for key, channels in self._channels.items()
        }
        for channel in layout.action if len(layout.action) > 1 else []:
            if len(places := channel.places - layout.sensed) == 1:  # A gripper, or a switch.
                self.assumed[places] = np.clip(0, layout.low[places], layout.high[places])
        self._has_trajectory = any(isinstance(c.signal, JointTrajectory) for c in layout.action)
        self._motions: dict[int, Motion] = {}
        self._earlier = np.full((2, len(layout.names)), np.nan)  # Each reading's last, and when.
        self._offsets = [-epoch, -epoch]  # To our time: from the state's stamps, and from ROS's.
        self._complaints: dict[str, str] = {}
        self._lead = np.zeros(len(layout.action_names))
        self._open: Floats | None = None

    def hear(self, key: str, message: Any, now: float) -> Indices:
        """Take a message of the topic `key`, and return the places that it gave.

        A bad one raises and changes no reading.
        """
        parts = self._parse(key, message, now)
        self._take(key, message, parts, [now])
        return parts[0][0]

    def hear_many(
        self, key: str, times: Sequence[float], fetch: Callable[[int], bytes]
    ) -> list[str]:
        """Take a run of messages as `hear` would, but decode only those that are not superseded.

        `fetch` gives the bytes of the message at an index of `times`. Returns what was wrong.
        """
        kind, problems = self._channels[key][0].signal.kind, []
        needed: list[tuple[Any, _Parts, Sequence[float]]] = []
        covered: set[int] = set()
        for at in reversed(range(len(times))):
            try:
                parts = self._parse(key, message := kind.decode(fetch(at)), times[at])
            except OtilError as error:
                text, topic = str(error), self._channels[key][0].topic
                problems.append(text if topic in text else f"on {topic}, {text}")
                continue
            if sum(len(places) for places, _ in parts) == self._widths[key] and not needed:
                needed.append((message, parts, times[max(at + 1 - HISTORY, 0) : at + 1]))
                break
            needed.append((message, parts, times[at : at + 1]))
            covered.update(*(places.tolist() for places, _ in parts))
            if len(covered) == self._widths[key]:
                break
        for each in reversed(needed):
            self._take(key, *each)
        return problems

    def _parse(self, key: str, message: Any, now: float) -> _Parts:
        channels = self._channels[key]
        try:
            return [self._read(channel, message, now) for channel in channels]
        except OtilError as error:
            self._complaints[key] = str(error)
            raise OtilError(f"a message on {channels[0].topic} is unusable: {error}") from error

    def _read(self, channel: Channel, message: Any, now: float) -> tuple[Indices, Floats | Motion]:
        signal = channel.signal
        places, values = signal.read(message)
        if not np.isfinite(values).all():
            at = np.isfinite(values).argmin()
            value = "NaN" if np.isnan(values[at]) else "infinite"
            raise OtilError(f"{signal.labels[places[at]]} is {value}")
        is_command = self._has_trajectory and channel.places[0] >= self.layout.sensed
        if is_command and len(places) and isinstance(signal, JointTrajectory):
            return channel.places[places], self._follow(signal, channel.places, message, now)
        return channel.places[places], values

    def _follow(self, signal: JointTrajectory, places: Indices, message: Any, now: float) -> Motion:
        """A controller starts each trajectory from where the joints are when it arrives."""
        measured = self.layout.measured[places - self.layout.sensed]
        (before, then), last = self._earlier[:, measured], self.freshness.last[measured]
        speed = np.nan_to_num((self.readings[measured] - before) / np.maximum(last - then, 1e-3))
        start = self.readings[measured] - speed * np.fmax(np.fmin(last - now, last - then), 0)
        if (measured < 0).any():
            self._advance(now)
            start = np.where(measured >= 0, start, self.readings[places])
        stamp = seconds_of(message.header.stamp)
        offset = min(self._offsets, key=lambda each: max(abs(stamp + each - now), SAME_CLOCK))
        motion = signal.motion(message, now, start, speed * (measured >= 0), offset)
        path = self.turns.path(places[motion.places], motion.positions, start[motion.places])
        return replace(motion, places=places[motion.places], positions=path)

    def _take(self, key: str, message: Any, parts: _Parts, times: Sequence[float]) -> None:
        """`times` are this message's, after those of some like it."""
        sensed, readings = self.layout.sensed, self.readings
        for channel, (places, values) in zip(self._channels[key], parts, strict=True):
            if not len(places):
                continue
            self._complaints.pop(key, None)
            is_command = places[0] >= sensed
            if isinstance(values, Motion):
                self._advance(times[-1])  # Joints that it leaves out hold where they are.
                self._motions[int(channel.places[0])] = values
                values = values.positions[-1]
            elif self._may_wrap[key]:
                unwrap = self.turns.commanded if is_command else self.turns.sensed
                values = unwrap(places, values, readings)
            if self._has_trajectory and not is_command:
                self._earlier[:, places] = readings[places], self.freshness.last[places]
                self._note_stamp(places, message, times[-1])
            readings[places] = values
            self.freshness.hear(places, times)
            if is_command:
                self._lead[places - sensed] = self._leads()[places - sensed]

    def _note_stamp(self, places: Indices, message: Any, now: float) -> None:
        """The driver of the commanded joints has the controller's clock."""
        stamp = seconds_of(message.header.stamp) if hasattr(message, "header") else 0
        if stamp and (places[:, None] == self.layout.measured).any():
            self._offsets[0] = now - stamp

    def _leads(self) -> Floats:
        targets = self.readings[self.layout.sensed :]
        return np.abs(targets - self.layout.positions(self.readings, np.nan))

    def _advance(self, now: float) -> None:
        for first, motion in list(self._motions.items()):
            self.readings[motion.places] = motion.at(now)
            if now >= motion.times[-1]:
                del self._motions[first]

    def problem(self, now: float, key: str | None = None) -> str | None:
        """Why the state, or the part of it on the topic `key`, is not fresh and complete."""
        stale = self.freshness.stale(now)
        if stale is not None and key:
            stale &= [each.topic == key for each in self.layout.coordinates[: len(stale)]]
        if stale is None or not stale.any():
            return None
        at = stale.argmax()
        reading, age = self.layout.coordinates[at], now - self.freshness.last[at]
        channel, label = self._channels[reading.topic][0], reading.label
        if reading.topic in self._complaints:
            complaint = self._complaints[reading.topic]
            return f"the messages on {channel.topic} are unusable: {complaint}"
        if np.isnan(age):
            offered = ", ".join(channel.signal.offered)
            hint = offered and f", which has {offered}"
            return f"{label} has not arrived on {channel.topic}{hint}"
        may_be_seldom = not stale.all() and reading.kind is not Kind.KEYPOINT
        hint = "; if it is sent only when it changes, set `max_age: .inf`" * may_be_seldom
        return f"{label} on {channel.topic} is stale ({age:.2f} s old){hint}"

    def ages(self, now: float) -> dict[str, float]:
        """For each state topic, the seconds since its oldest reading came."""
        return {
            c.topic: float(now - self.freshness.last[c.places].min()) for c in self.layout.state
        }

    def in_force(self, now: float) -> Mask:
        """The coordinates of the command for which a message still holds."""
        return self.freshness.in_force(now)

    def command(self, now: float) -> Floats:
        """The command in force. With none, it is the one that would leave the robot at rest."""
        layout = self.layout
        self._advance(now)
        if not layout.action or (held := self.in_force(now)).all():
            return self.readings[layout.sensed :].copy()
        rest = layout.holding(layout.positions(self.readings, np.nan))
        return np.where(held, self.readings[layout.sensed :], rest)

    def tick(self, now: float, sent: Floats | None = None) -> Transition | None:
        """Close the open step with the command now in force, and open the next.

        A caller that commands the robot itself passes what it last `sent`. No step spans a tick
        at which the state was stale.
        """
        action = self.command(now) if sent is None else sent
        state = self._open
        self._open = None if self.problem(now) else self.layout.state_of(self.readings)
        if state is None or self._open is None:
            return None
        if math.isnan(sum(action.tolist())):
            action = np.where(np.isnan(action), self.assumed, action)
            if np.isnan(action).any():
                return None
        return Transition(state, action, self._open)

    @property
    def state(self) -> Floats | None:
        """The state at the last tick, unless it was stale."""
        return self._open

    def restart(self, now: float) -> None:
        """Begin an episode: drop the open step, and targets that a reset took the robot from."""
        self._advance(now)
        left = np.flatnonzero(self._leads() > self._lead + DRIFT)
        self.freshness.void(left + self.layout.sensed)
        self.turns.restart(self.readings)
        self._open = None

    def forget(self) -> None:
        """Treat all that can go stale as unheard: after a clock jump, ages mean nothing."""
        self.freshness.forget()
        self._motions.clear()
        self._earlier[:] = np.nan
        self._open = None
