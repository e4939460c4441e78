"""A differential-drive base parks at its charger: at the origin, facing along x."""

import math

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.sim.tasks.base import Task


class Dock(Task):
    hand = 2

    def intent(self, readings: Floats) -> Floats | None:
        x, y, yaw = readings[:3]
        if x > -0.015 and abs(yaw) < 0.05:
            return None
        # Head for the charger's axis, and more steeply the less room is left.
        bearing = math.atan2(-y, min(max(-0.35 * x, 0.08), 0.3)) * min(max(-x / 0.15, 0), 1)
        error = math.remainder(bearing - yaw, math.tau)
        forward = min(max(-3 * x, -0.5), 0.8) * max(math.cos(error), 0) ** 3
        return np.array([forward, min(max(2 * error, -0.8), 0.8)])

    def command(self, motion: Floats, readings: Floats, period: float) -> Floats:
        return motion * [0.4, 1.5]
