"""Notices a reading that moves faster than the robot can, as when odometry is reset."""

import math
from collections import deque

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.control.feedback import Feedback
from otil_ros.robot.layout import Layout

SLACK = 0.15  # Seconds at full speed: for noise, and for messages that come in bursts.
MARGIN = 2.0  # The robot may be this much faster than its commands, to catch up with them.


class JumpWatch:
    """Watches the robot's own readings. Objects may be picked up, or found again, at any speed."""

    def __init__(self, layout: Layout, feedback: Feedback) -> None:
        self._places = feedback.readings
        self._coordinates = [layout.coordinates[place] for place in self._places]
        self._wraps = np.array([each.wraps for each in self._coordinates])
        self._speed = np.where(layout.is_rate[self._places], np.inf, feedback.fastest)
        # A joint that slips free springs to its target.
        self._lead = feedback.leads if feedback.is_position else 0.0
        self._values = np.full(len(self._places), np.nan)
        self._heard = self._values.copy()
        self._gaps: deque[Floats] = deque(maxlen=16)

    def see(self, readings: Floats, heard: Floats) -> str | None:
        """Describe the jump since the last look. `heard` is when each reading last came."""
        before, self._values = self._values, readings[self._places]
        self._gaps.append(heard[self._places] - self._heard)
        self._heard = heard[self._places]
        change = self._values - before
        change = np.abs(np.where(self._wraps, (change + math.pi) % math.tau - math.pi, change))
        if not (change > self._lead + self._speed * SLACK).any():
            return None
        longest = np.fmax.reduce(self._gaps)  # A message of a burst is older than it seems.
        jumped = change > self._lead + self._speed * (SLACK + MARGIN * longest)
        if not jumped.any():
            return None
        at = jumped.argmax()
        return (
            f"{self._coordinates[at].name} jumped from {before[at]:.4g} to {self._values[at]:.4g}"
        )
