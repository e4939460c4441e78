"""Keeps joints continuous whose readings wrap, at pi or at 2 pi."""

import math

import numpy as np

from otil_ros.arrays import Floats, Indices, Mask
from otil_ros.robot.coordinate import Kind
from otil_ros.robot.layout import Layout

TURN = 2 * math.pi
NEAR = 1.0  # Radians by which a jump may differ from a whole turn, and still be a wrap.
_EDGE = 0.02  # Radians by which a reading may overshoot before it wraps.


def whole_turns(gap: Floats) -> Floats:
    """The multiple of 2 pi that each gap is near, or else zero."""
    nearest = TURN * np.round(gap / TURN)
    return np.where(np.abs(gap - nearest) < NEAR, nearest, 0.0)


class Turns:
    """Counts each joint's whole turns, and puts a command on the turn that its joint is on."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        sensed, count = layout.sensed, len(layout.names)
        self._measured = np.concatenate([np.full(sensed, -1), layout.measured])
        follows = np.flatnonzero(self._measured >= 0)
        self._limits = np.tile([[-np.inf], [np.inf]], count)
        self._limits[:, sensed:] = layout.low, layout.high
        self._limits[:, self._measured[follows]] = self._limits[:, follows]
        self.declared = np.zeros(count, bool)
        for spec, channel in zip(layout.robot.state, layout.state, strict=True):
            self.declared[channel.places] = [
                each.joint in spec.wraps for each in channel.signal.coordinates
            ]
        is_joint = np.array([bool(c.joint) and c.kind is Kind.POSITION for c in layout.coordinates])
        is_joint[layout.sources[[bool(each.form) for each in layout.state_coordinates]]] = False
        self.declared &= is_joint
        low, high = self._limits
        stops_short = (low > _EDGE - math.pi) & (high < math.pi - _EDGE)
        not_radians = np.isfinite(high - low) & (high - low > 8 * TURN)
        self.possible: Mask = self.declared | (is_joint & ~stops_short & ~not_radians)
        self.possible[follows] = self.possible[self._measured[follows]]
        self.seen = np.zeros(count, bool)
        """The readings that have wrapped."""
        self.apart = np.full(count, np.nan)
        """What was added to the first value of each command, if that was past pi."""
        self._added, self._is_astray = np.zeros(count), np.zeros(count, bool)
        self._is_unplaced = bool(self.declared.any())

    def sensed(self, places: Indices, values: Floats, readings: Floats) -> Floats:
        """`values` as they continue from `readings`."""
        if self._is_unplaced:
            self._place(places, values, readings)
        moved = values + self._added[places]
        gap = readings[places] - moved
        if not np.fmax.reduce(np.abs(gap)) > TURN - NEAR:
            return moved
        ends = np.array([values, values + gap])
        low, high = ends.min(axis=0), ends.max(axis=0)
        in_range = (low > -math.pi - _EDGE) & (high < math.pi + _EDGE)
        in_range |= (low > -_EDGE) & (high < TURN + _EDGE)
        # A joint that moves this far in any other way is not in radians.
        self.possible[places] &= in_range | ~(np.abs(gap) > TURN - NEAR) | self.declared[places]
        turns = whole_turns(gap) * self.possible[places]
        self.seen[places] |= turns != 0
        self._added[places] += turns
        return moved + turns

    def _place(self, places: Indices, values: Floats, readings: Floats) -> None:
        """A joint under `wraps` starts on the turn that `low` and `high` allow."""
        for place, value in zip(places, values, strict=True):
            low, high = self._limits[:, place]
            is_first = self.declared[place] and np.isnan(readings[place])
            if is_first and np.isfinite(high - low) and not low <= value <= high:
                self._added[place] = TURN * round(((low + high) / 2 - value) / TURN)
        unheard = self.declared & np.isnan(readings)
        unheard[places] = False
        self._is_unplaced = bool(unheard.any())

    def commanded(self, places: Indices, values: Floats, readings: Floats) -> Floats:
        measured = self._measured[places]
        if (measured < 0).all():
            return self.sensed(places, values, readings)
        gap = np.where(measured >= 0, readings[measured] - values, 0.0)
        turns = whole_turns(gap)
        if (np.abs(gap - turns) > math.pi).any():  # In other units, a whole turn is only chance.
            self._is_astray[places], self.apart[places] = True, 0
        is_known = self.seen[measured] | self.declared[measured]
        turns *= self.possible[measured] & (is_known | ~self._is_astray[places])
        if (is_first := np.isnan(self.apart[places]) & ~np.isnan(gap)).any():
            self.apart[places[is_first]] = (turns * (np.abs(values) > math.pi + _EDGE))[is_first]
        return values + turns

    def path(self, places: Indices, points: Floats, start: Floats) -> Floats:
        """A trajectory's points. A long way round is taken for a wrap only across the seam."""
        measured = self._measured[places]
        known = (self.seen | self.declared)[measured]
        path = np.vstack([start, points])
        turns = whole_turns(-np.diff(path, axis=0))
        at_seam = np.abs(np.abs(points) - math.pi) < NEAR
        return points + (turns * (known | at_seam)).cumsum(axis=0) * self.possible[places]

    def restart(self, readings: Floats) -> None:
        """Begin an episode: a joint that no position command holds starts on its first turn."""
        free = ~self.declared
        free[self._layout.sensed :] = free[self._measured[self._measured >= 0]] = False
        readings[free] -= self._added[free]
        self._added[free] = 0
