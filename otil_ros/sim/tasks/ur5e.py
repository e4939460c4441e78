"""A UR5e picks and places a cube, by twists of its tool and goals for its gripper."""

import math

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.sim.tasks.arm import GRIP, PITCH, YAW, ArmTask, Plan, up

# Places among the readings.
KNUCKLE, CUBE, CUBE_YAW, TOOL, TOOL_YAW = 6, slice(7, 10), 10, slice(11, 14), 14
REACH = up(0.156)  # From the middle of the pads to tool0.
GOAL = np.array([0.45, 0.18, 0.02])
LAG = 0.2  # Seconds by which the operator expects the tool to trail the hand.
OPEN, CLOSED = 0.0, 0.79


class Ur5ePick(ArmTask):
    speeds = np.array([0.22, 0.22, 0.17, 0.8, 1.0, 1.0])
    ease = 0.35
    _waited = 0.0

    def measured(self, readings: Floats) -> Floats:
        return np.array([*readings[TOOL], readings[TOOL_YAW], 0.0, readings[KNUCKLE]])

    def command(self, motion: Floats, readings: Floats, period: float) -> Floats:
        """The hand gives speeds, so the target is where the tool will be once they act."""
        twist = (self.speeds * motion)[:PITCH]
        self.target[:PITCH] = self.measured(readings)[:PITCH] + LAG * twist
        self._waited += period
        return np.append(twist, self.goal[GRIP])

    def _press(self, grip: float, seconds: float) -> Plan:
        """Press the gripper's button, and keep the hand still."""
        self.goal[GRIP] = self.target[GRIP] = grip
        self._waited = 0.0
        while self._waited < seconds:
            yield np.zeros(self.hand)

    def plan(self) -> Plan:
        rng = self.rng
        while True:
            yield from self._press(OPEN, 0)
            turn = math.remainder(self.seen[CUBE_YAW] - self.goal[YAW], math.pi / 2)
            self.goal[YAW] += turn + rng.uniform(-0.05, 0.05)
            hold = REACH + self.slip(0.003) + up(rng.uniform(0.004, 0.01))
            yield from self.go(0.04, self.seen[CUBE] + hold + up(rng.uniform(0.05, 0.07)))
            yield from self.go(0.008, self.seen[CUBE] + hold)
            yield from self._press(CLOSED, rng.uniform(0.5, 0.8))
            height = self.goal[2] + rng.uniform(0.07, 0.1)
            yield from self.go(0.04, np.append(self.goal[:2], height))
            yield from self.go(0.08, np.append(GOAL[:2], height))
            if math.dist(self.seen[CUBE] + REACH, self.seen[TOOL]) < 0.03:
                break
        place = GOAL + self.seen[TOOL] - self.seen[CUBE] + self.slip(0.007)
        yield from self.go(0.03, place + up(0.03))
        yield from self.go(0.007, place)
        yield from self._press(OPEN, rng.uniform(0.3, 0.6))
        yield from self.go(0.02, place + up(rng.uniform(0.07, 0.1)))
