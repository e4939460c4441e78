"""What the operators of arms with a gripper share: a plan of places for the hand to go to."""

import math
from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.sim.tasks.base import Task

Plan = Iterator[Floats]
X, Y, Z, YAW, PITCH, GRIP = range(6)
GLANCE = 0.3  # The share of each noisy reading in what the operator believes.


class ArmTask(Task):
    """The hand has six directions: the tool's x, y, z, yaw and pitch, and the grip.

    `goal` is where the hand is bound, and `target` where it is: `command` moves that on.
    """

    hand = 6
    speeds: Floats
    """The hand's full speed in each direction."""
    ease = 0.14
    """Seconds from a goal, at full speed, at which the hand starts to slow down."""

    def __init__(self) -> None:
        self._plan: Plan | None = None

    @abstractmethod
    def measured(self, readings: Floats) -> Floats:
        """Where the robot is, in the hand's six directions."""

    @abstractmethod
    def plan(self) -> Plan:
        """One intent for each step. `self.seen` has the readings, with their noise smoothed."""

    def intent(self, readings: Floats) -> Floats | None:
        if self._plan is None:
            self.seen, self.target = readings.copy(), self.measured(readings)
            self.goal, self._plan = self.target.copy(), self.plan()
        self.seen += GLANCE * (readings - self.seen)
        self._tool = self.measured(readings)[:3]
        return next(self._plan, None)

    def go(self, within: float, at: Floats | None = None, grip: float | None = None) -> Plan:
        """Move to `self.goal`, with a new place or grip, until the hand is `within` metres of it.

        A loose tolerance rounds the corner. The other directions count by the time they need.
        """
        if at is not None:
            self.goal[:3] = at
        if grip is not None:
            self.goal[GRIP] = grip
        while True:
            seconds = (self.goal - self.target) / self.speeds
            left = max(math.hypot(*seconds[:3]), *np.abs(seconds[3:]) / 2) * self.speeds[X]
            follows = math.dist(self._tool, self.target[:3]) < within + self.speeds[X] * self.ease
            if left < within and follows:
                return
            intent = np.clip(seconds / self.ease, -1, 1)
            intent[:3] = seconds[:3] / max(self.ease, math.hypot(*seconds[:3]))
            yield intent

    def slip(self, metres: float) -> Floats:
        """An error of aim across the table."""
        return np.append(self.rng.uniform(-metres, metres, 2), 0.0)


def up(metres: float) -> Floats:
    return np.array([0, 0, metres])
