"""Makes a gripper's goals few, from a command that wavers at every tick."""

import math

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.robot.layout import Layout

DEAD_BAND = 0.1  # Of the way from `low` to `high`.
DWELL = 0.3  # Seconds.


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
