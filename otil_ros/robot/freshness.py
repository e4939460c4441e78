"""How long each reading and each command holds."""

from collections.abc import Sequence

import numpy as np

from otil_ros.arrays import Indices, Mask
from otil_ros.robot.coordinate import Kind
from otil_ros.robot.layout import Layout

# Without `max_age`, a reading is stale after PERIODS of its own, within these seconds.
PERIODS, FRESH_FOR = 2.5, (0.2, 3.0)
HISTORY = 9  # Its period is judged by this many of its messages.


class Freshness:
    def __init__(self, layout: Layout) -> None:
        self._sensed = sensed = layout.sensed
        self._heard = np.full((HISTORY, len(layout.names)), np.nan)  # Newest first.
        self.max_age = np.full(sensed, np.nan)
        self.period = np.zeros(sensed)
        """What a bag shows each reading's period to be at least, before it has been heard."""
        self.held_until = np.full(sensed, -np.inf)
        """Where a bag shows that a silent reading did not change."""
        self._may_be_goal = np.zeros(sensed, bool)
        for spec, channel in zip(layout.robot.state, layout.state, strict=True):
            self.max_age[channel.places] = spec.max_age or np.nan
            self._may_be_goal[channel.places] = [
                not (spec.max_age or spec.bounds or each.joint)
                and each.kind not in (Kind.VELOCITY, Kind.RANGE, Kind.KEYPOINT)
                for each in channel.signal.coordinates
            ]
        self._may_be_goal[layout.measured[layout.measured >= 0]] = False
        self._always = np.fmin(self.max_age, FRESH_FOR[0])
        self._timeout = layout.per_action("timeout", np.inf)
        self._timeout[layout.is_position] = np.inf
        self._fresh_at = np.nan
        self.last = self._heard[0]
        """When each reading came."""

    def hear(self, places: Indices, times: Sequence[float]) -> None:
        """`times` are those of up to HISTORY messages, oldest first."""
        if len(times) == HISTORY:
            self._heard.T[places] = times[::-1]
            return
        heard = self._heard.take(places, axis=1)
        heard[len(times) :] = heard[: HISTORY - len(times)]
        heard.T[:, : len(times)] = times[::-1]
        self._heard[:, places] = heard

    def stale(self, now: float) -> Mask | None:
        """The sensed readings that are too old, or have not come. None if all are fresh."""
        if now == self._fresh_at:
            return None
        age = now - self.last[: self._sensed]
        if (age <= self._always).all():
            self._fresh_at = now
            return None
        gaps = -np.diff(self._heard[:, : self._sensed], axis=0)
        count = (~np.isnan(gaps)).sum(axis=0)
        # The longest gap is left out, so that one dropout does not excuse the next.
        longest = np.where(count > 1, np.fmax.reduce(gaps), 0)
        period = (np.nansum(gaps, axis=0) - longest) / np.maximum(count - 1, 1)
        usual = np.clip(PERIODS * np.maximum(period, self.period), *FRESH_FOR)
        fresh = age <= np.where(np.isnan(self.max_age), usual, self.max_age)
        goals = self._goals()
        is_seen = (fresh & ~goals & ~np.isinf(self.max_age)).any()
        fresh |= (goals & is_seen) | (now <= self.held_until)
        return None if fresh.all() else ~fresh

    def _goals(self) -> Mask:
        """Readings that have come, but never as a stream. They hold while the rest is fresh."""
        heard = self._heard[:, : self._sensed]
        has_streamed = (heard[:-2] - heard[2:] <= 2 * FRESH_FOR[1]).any(axis=0)
        return self._may_be_goal & ~np.isnan(heard[0]) & ~has_streamed

    def in_force(self, now: float) -> Mask:
        return now - self.last[self._sensed :] <= self._timeout

    def void(self, places: Indices) -> None:
        self._heard[:, places] = self._fresh_at = np.nan

    def forget(self) -> None:
        lasts = np.append(np.isinf(self.max_age) | self._goals(), np.isinf(self._timeout))
        self.void(np.flatnonzero(~lasts))
