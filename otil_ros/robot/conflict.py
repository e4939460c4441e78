"""Notices two publishers that disagree about the same readings."""

from collections import deque

import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.robot.layout import Layout

JUMP = 0.02  # In the reading's own unit. A smaller difference passes for noise.
COUNT, WINDOW = 3, 4.0  # This many zigzags within these seconds are a conflict.


class ConflictWatch:
    """Messages do not say who sent them, so it looks for a position that jumps and comes back."""

    def __init__(self, layout: Layout) -> None:
        self._steady = np.array([each.is_pose for each in layout.coordinates[: layout.sensed]])
        self._before = np.full((2, layout.sensed), np.nan)
        self._zigzags: deque[float] = deque(maxlen=COUNT)
        self._latest = ""
        self._coordinates = layout.coordinates

    def hear(self, places: Indices, readings: Floats, now: float) -> None:
        values, (last, earlier) = readings[places], self._before[:, places]
        self._before[:, places] = values, last
        jump = np.abs(values - last)
        came_back = self._steady[places] & (jump > JUMP) & (np.abs(values - earlier) < jump / 4)
        if came_back.any():
            at = came_back.argmax()
            label = self._coordinates[places[at]].label
            low, high = sorted((last[at], values[at]))
            self._latest = f"{label} is both {low:.3g} and {high:.3g}"
            self._zigzags.append(now)

    def conflict(self, now: float) -> str | None:
        is_recent = len(self._zigzags) == COUNT and now - self._zigzags[0] < WINDOW
        return self._latest if is_recent else None
