"""Turns messages, whenever they come, into one step per tick."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from otil_ros.arrays import Floats, Indices, Mask
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Channel, Layout

# Without `max_age`, a reading is stale after 2.5 of its own periods, within these seconds.
FRESH_FOR = (0.2, 3.0)
DRIFT = 0.01  # A robot that has moved this far away from a position target no longer follows it.


class Transition(NamedTuple):
    state: Floats
    action: Floats
    next_state: Floats


_Parts = list[tuple[Indices, Floats]]


class Sampler:
    """Holds the newest value of every reading. Times are seconds on any one clock."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.readings = np.full(len(layout.names), np.nan)
        self._heard = np.full((3, len(layout.names)), np.nan)  # The last three times, newest first.
        self._max_age = np.full(layout.sensed, np.nan)
        for spec, channel in zip(layout.robot.state, layout.state, strict=True):
            self._max_age[channel.places] = spec.max_age or np.nan
        self._timeout = layout.per_action("timeout", np.inf)
        self._timeout[layout.is_position] = np.inf
        self._channels: dict[str, list[Channel]] = {}
        for channel in (*layout.state, *layout.action):
            self._channels.setdefault(channel.signal.spec.key, []).append(channel)
        self._widths = {
            key: sum(len(channel.places) for channel in channels)
            for key, channels in self._channels.items()
        }
        self._always_fresh = np.fmin(self._max_age, FRESH_FOR[0])
        self._motions: dict[str, tuple[Any, float]] = {}
        self._complaints: dict[str, str] = {}
        self._commands = {spec.key for spec in layout.robot.action}
        self._lead = np.zeros(len(layout.action_names))
        self._open: Floats | None = None

    def hear(self, key: str, message: Any, now: float) -> Indices:
        """Take a message of the topic `key`, and return the places that it gave.

        A bad one raises and changes no reading.
        """
        parts = self._parse(key, message)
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
                parts = self._parse(key, message := kind.decode(fetch(at)))
            except OtilError as error:
                text, topic = str(error), self._channels[key][0].topic
                problems.append(text if topic in text else f"on {topic}, {text}")
                continue
            if sum(len(places) for places, _ in parts) == self._widths[key] and not needed:
                needed.append((message, parts, times[max(at - 2, 0) : at + 1]))
                break
            needed.append((message, parts, times[at : at + 1]))
            covered.update(*(places.tolist() for places, _ in parts))
            if len(covered) == self._widths[key]:
                break
        for each in reversed(needed):
            self._take(key, *each)
        return problems

    def _parse(self, key: str, message: Any) -> _Parts:
        channels = self._channels[key]
        try:
            return [self._read(channel, message, 0.0) for channel in channels]
        except OtilError as error:
            self._complaints[key] = str(error)
            raise OtilError(f"a message on {channels[0].topic} is unusable: {error}") from error

    def _take(self, key: str, message: Any, parts: _Parts, times: Sequence[float]) -> None:
        """`times` are this message's, after those of up to two like it."""
        channels, now = self._channels[key], times[-1]
        for places, values in parts:
            if len(places):
                self._complaints.pop(key, None)
                self.readings[places] = values
                heard = self._heard.take(places, axis=1)
                heard[len(times) :] = heard[: 3 - len(times)]
                heard.T[:, : len(times)] = times[::-1]
                self._heard[:, places] = heard
        if key in self._commands:
            places = channels[-1].places - self.layout.sensed
            self._lead[places] = self._leads()[places]
            if channels[-1].signal.timed:
                self._motions[key] = message, now

    def _leads(self) -> Floats:
        targets = self.readings[self.layout.sensed :]
        return np.abs(targets - self.layout.positions(self.readings, np.nan))

    def _read(self, channel: Channel, message: Any, age: float) -> tuple[Any, Floats]:
        places, values = channel.signal.read(message, age)
        if not np.isfinite(values).all():
            at = np.isfinite(values).argmin()
            value = "NaN" if np.isnan(values[at]) else "infinite"
            raise OtilError(f"{channel.signal.labels[places[at]]} is {value}")
        return channel.places[places], values

    def problem(self, now: float, key: str | None = None) -> str | None:
        """Why the state, or the part of it on the topic `key`, is not fresh and complete."""
        heard = self._heard[:, : self.layout.sensed]
        age = now - heard[0]
        if (age <= self._always_fresh).all():
            return None
        period = np.fmin(heard[0] - heard[1], heard[1] - heard[2])
        usual = np.fmin(np.fmax(2.5 * period, FRESH_FOR[0]), FRESH_FOR[1])
        fresh = age <= np.where(np.isnan(self._max_age), usual, self._max_age)
        if key:
            fresh |= [not name.startswith(f"{key}:") for name in self.layout.names[: len(fresh)]]
        if fresh.all():
            return None
        at = fresh.argmin()
        key, _, label = self.layout.names[at].partition(":")
        topic = self._channels[key][0].topic
        if key in self._complaints:
            return f"the messages on {topic} are unusable: {self._complaints[key]}"
        if np.isnan(age[at]):
            offered = ", ".join(self._channels[key][0].signal.offered)
            return f"{label} has not arrived on {topic}" + (offered and f", which has {offered}")
        return f"{label} on {topic} is stale ({age[at]:.2f} s old)"

    def ages(self, now: float) -> dict[str, float]:
        """For each state topic, the seconds since its oldest reading came."""
        return {c.topic: float(now - self._heard[0, c.places].min()) for c in self.layout.state}

    def in_force(self, now: float) -> Mask:
        """The coordinates of the command for which a message still holds."""
        return now - self._heard[0, self.layout.sensed :] <= self._timeout

    def command(self, now: float) -> Floats:
        """The command in force. With none, it is the one that would leave the robot at rest."""
        layout = self.layout
        for key, (message, since) in list(self._motions.items()):
            try:
                places, values = self._read(self._channels[key][-1], message, now - since)
                self.readings[places] = values
            except OtilError:  # A later point is bad: the last good one stays in force.
                del self._motions[key]
        held = self.in_force(now)
        if held.all():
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
        if state is None or self._open is None or np.isnan(action).any():
            return None
        return Transition(state, action, self._open)

    @property
    def state(self) -> Floats | None:
        """The state at the last tick, unless it was stale."""
        return self._open

    def restart(self, now: float) -> None:
        """Begin an episode: drop the open step, and targets that a reset took the robot from."""
        self.command(now)
        self._heard[:, self.layout.sensed :][:, self._leads() > self._lead + DRIFT] = np.nan
        self._open = None

    def forget(self) -> None:
        """Treat all that can go stale as unheard: after a clock jump, ages mean nothing."""
        self._heard[:, : self.layout.sensed][:, ~np.isinf(self._max_age)] = np.nan
        self._heard[:, self.layout.sensed :][:, np.isfinite(self._timeout)] = np.nan
        self._motions.clear()
        self._open = None
