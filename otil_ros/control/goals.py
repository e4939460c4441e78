"""Makes a gripper's goals few, from a command that wavers at every tick."""

import math

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.robot.layout import Layout

DEAD_BAND = 0.1  # Of the way from `low` to `high`.
DWELL = 0.3  # Seconds.
LONGEST_GOAL = 1.5  # Seconds. A goal that squeezes something may never end.


class GoalFilter:
    """A goal stands for at least `DWELL`, and then until the command leaves its dead band.

    A command that stays exactly the same for `DWELL` is meant, however near it is.
    """

    def __init__(self, layout: Layout) -> None:
        self._is_goal = layout.is_goal
        self._band = DEAD_BAND * (layout.high - layout.low)
        self._dwell = math.ceil(DWELL * layout.robot.rate - 1e-9)
        self._age = np.full(len(self._band), self._dwell)
        self._asked, self._repeats = np.full(len(self._band), np.nan), np.zeros_like(self._age)

    def __call__(self, asked: Floats, last: Floats) -> Floats:
        """The command of one tick, with each goal either kept or replaced."""
        self._repeats = np.where(asked == self._asked, self._repeats + 1, 0)
        self._asked, self._age = asked, self._age + 1
        is_meant = np.abs(asked - last) > np.where(self._repeats >= self._dwell, 0, self._band)
        is_new = is_meant & (self._age >= self._dwell)
        self._age[is_new] = 0
        return np.where(self._is_goal & ~is_new, last, asked)


class GoalQueue:
    """Decides when the guard's command becomes a goal, for one gripper.

    Some grippers block on each goal, so the next waits for the last to end, and only the newest
    waits. The command that is taken over at a start is no goal: that could loosen a grip.
    """

    def __init__(self) -> None:
        self._sent = self._waiting = math.nan
        self._busy_until = -math.inf

    def begin(self, command: float) -> None:
        if command != self._waiting:  # Else a stop came before it could be sent.
            self._sent = self._waiting = command

    def due(self, command: float, now: float) -> bool:
        """Whether to send `command` now."""
        self._waiting = command
        if command == self._sent or now < self._busy_until:
            return False
        self._sent, self._busy_until = command, now + LONGEST_GOAL
        return True

    def ended(self) -> None:
        self._busy_until = -math.inf

    def failed(self) -> None:
        """The last goal was not taken, so it is due again."""
        self._sent, self._busy_until = math.nan, -math.inf
