"""Signals that are sent only when they change. A bag can look ahead to tell them from lost ones."""

from itertools import islice

import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.bags.feed import Feed
from otil_ros.robot.coordinate import Kind
from otil_ros.robot.sampler import DRIFT, Sampler

PAUSE = 0.5  # Seconds of silence that no stream has.
FINGERS = 2  # So many joints, published apart from the rest, may be a gripper's.


class Silences:
    """Holds a reading through a silence in which the bag shows that it did not change."""

    def __init__(self, feeds: list[Feed], sampler: Sampler, end: float) -> None:
        self._sampler, self._end, self._layout = sampler, end, sampler.layout
        self._commands = [feed for feed in feeds if not feed.is_state]
        self._states = [feed for feed in feeds if feed.is_state]
        self._busiest = max(self._states, key=lambda feed: len(feed.times))
        sensed = self._layout.sensed
        self._streams = np.zeros(sensed, bool)
        for feed in self._states:
            self._streams[self._own(feed)] = feed is self._busiest or not feed.is_seldom(end)
        self._judged = np.full(sensed, np.nan)  # The start of the last silence that was.
        self._on_change = np.zeros(sensed, bool)
        self.held: set[int] = set()
        self.notes: dict[str, None] = {}

    def _own(self, feed: Feed) -> Indices:
        return feed.places[feed.places < self._layout.sensed]

    def bridge(self, now: float) -> None:
        """Hold what can be held of the stale readings, provided that the robot is still seen."""
        freshness = self._sampler.freshness
        if (stale := freshness.stale(now)) is None:
            return
        lasts = np.nan_to_num(freshness.last[: len(stale)], nan=-np.inf)
        if not (~stale & self._streams & (now - lasts < PAUSE)).any():
            return
        stale &= (lasts != self._judged) & ~np.isfinite(freshness.max_age)
        for feed in self._states:
            while feed.can_peek and len(places := self._own(feed)[stale[self._own(feed)]]):
                group = self._judge(feed, places[lasts[places] == lasts[places[0]]], now)
                stale[group], self._judged[group] = False, lasts[group]

    def _judge(self, feed: Feed, group: Indices, now: float) -> Indices:
        """Hold the first of `group` and those that are sent with it, or not. Returns them."""
        sampler = self._sampler
        coming = list(islice(feed.giving(group[0], feed.heard), 6))
        columns = np.searchsorted(feed.places, group)
        if coming:
            is_given = ~np.isnan(coming[0][1][columns])
            group, columns = group[is_given], columns[is_given]
        until = feed.times[coming[0][0]] if coming else np.inf
        is_first = bool(np.isnan(sampler.freshness.last[group[0]]))
        is_lasting = not self._streams[group[0]] or np.isinf(sampler.freshness.max_age[group[0]])
        if is_first:
            is_late = bool(coming) and until - now > PAUSE / 2
            holds = bool(coming) and (is_lasting or (is_late and self._began(feed, group, until)))
        elif coming:
            values = np.array([row[columns] for _, row in coming])
            holds = is_lasting or self._resumes(group, values)
        else:
            holds = is_lasting or self._on_change[group[0]] or self._has_stopped(feed, group, now)
        if not holds:
            return group
        topic = feed.channels[0].topic
        if is_first:
            kind = feed.channels[0].signal.kind
            sampler.hear(feed.key, kind.decode(feed.fetch(coming[0][0])), now)
            self._on_change[group] = True
            if until - now > PAUSE:
                self.notes[f"{topic} first came at {until:.1f} s: taken to hold before too"] = None
        sampler.freshness.held_until[group] = until
        if np.isnan(sampler.freshness.max_age[group[0]]) and (
            self._streams[group[0]] or not is_first
        ):
            self.held.update(group.tolist())
            label = self._layout.coordinates[group[0]].label
            self.notes[
                f"{label} on {topic} falls silent, and was held; if it is sent only when it "
                "changes, give it `max_age: .inf`, which the running robot needs"
            ] = None
        return group

    def _resumes(self, group: Indices, values: Floats) -> bool:
        """Whether it goes on from where it stopped."""
        is_pose = [self._layout.coordinates[place].is_pose for place in group]
        steps = np.nan_to_num(np.diff(values, axis=0))
        gap = np.abs(values[0] - self._sampler.readings[group])
        resumes = (gap <= 1.5 * np.abs(steps).max(axis=0, initial=0) + 1e-3)[is_pose].all()
        moves_at_once = len(steps) > 2 and (np.abs(np.sign(steps).sum(axis=0)) == len(steps)).any()
        self._on_change[group] |= bool(resumes and moves_at_once)
        return bool(resumes and any(is_pose))

    def _began(self, feed: Feed, group: Indices, first: float) -> bool:
        """Whether it started late because it had not yet moved."""
        if (is_quiet := self._is_left_alone(group, 0, first - PAUSE / 2)) is not None:
            return is_quiet
        times = feed.times[[at for at, _ in feed.giving(group[0], feed.heard)]]
        gaps = np.diff(times, append=self._end)
        silent = gaps[gaps > max(PAUSE / 2, 4 * feed.period)].sum()
        # A tracker may be lost at either end too, but is not silent for most of a take.
        return bool(silent and (self._is_gripper(feed, group) or first + silent > self._end / 2))

    def _is_gripper(self, feed: Feed, group: Indices) -> bool:
        readings = [self._layout.coordinates[place] for place in group]
        is_small = len({each.joint or each.label for each in readings}) <= FINGERS
        is_apart = feed is not self._busiest or len(group) < len(self._own(feed))
        return is_small and is_apart and all(c.joint or c.kind is Kind.OTHER for c in readings)

    def _has_stopped(self, feed: Feed, group: Indices, now: float) -> bool:
        """Whether it is a gripper that was told nothing more."""
        is_gripper = self._is_gripper(feed, group)
        return is_gripper and self._is_left_alone(group, now, np.inf) is not False

    def _is_left_alone(self, group: Indices, start: float, end: float) -> bool | None:
        """Whether its position command stays the same over that time. None if it has none."""
        commands = np.flatnonzero(np.isin(self._layout.measured, group)) + self._layout.sensed
        for feed in self._commands:
            if (columns := np.isin(feed.places, commands)).any():
                first, last = np.searchsorted(feed.times, [start, end])
                picks = np.linspace(max(first - 1, 0), last - 1, 30 * (last > first)).astype(int)
                values = np.array([feed.peek(at)[columns] for at in picks.tolist()])
                if len(values) and (np.fmax.reduce(values) - np.fmin.reduce(values) > DRIFT).any():
                    return False
        return True if len(commands) else None


def assume_commands(feeds: list[Feed], sampler: Sampler, start: float) -> list[str]:
    """Say what each position command that nothing measures was, before its first message."""
    layout, notes = sampler.layout, []
    for feed in feeds:
        for column, place in enumerate(feed.places.tolist()):
            at = place - layout.sensed
            if at < 0 or not layout.is_position[at] or layout.measured[at] >= 0:
                continue
            sent = ((feed.times[index], row[column]) for index, row in feed.giving(place))
            ends = np.array([layout.low[at], layout.high[at]])
            if not (firsts := list(islice(sent, 2))):
                sampler.assumed[at] = np.clip(0, *ends)
                continue
            (time, first), (then, second) = firsts[0], firsts[-1]
            sampler.assumed[at] = first
            if time - start <= PAUSE:
                continue
            # A lone message of a gripper or a switch was sent to change it from its other value.
            if len(feed.places) <= FINGERS and not 0 < then - time < PAUSE / 2:
                others = (value for _, value in sent if value != first)
                far = ends[np.abs(ends - first).argmax()] if np.isfinite(ends).all() else 0.0
                sampler.assumed[at] = second if second != first else next(others, far)
            notes.append(
                f"{layout.names[place]} is first commanded at {time:.1f} s; until then it is "
                f"taken as {sampler.assumed[at]:.4g}"
            )
    return notes
