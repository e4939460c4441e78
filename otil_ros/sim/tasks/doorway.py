"""A differential-drive base goes through a doorway. Its operator sees only the scan."""

import cmath
import math

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.sim.tasks.base import Task

SECTORS = 36
FAR = 3.4  # A sector that reads more has no return.
WALL = 1.3  # The returns within this many metres show which way the wall runs.
BEYOND = 0.4  # How far past the doorway the operator stops.
FULL_SPEEDS = np.array([0.22, 1.5])


class Doorway(Task):
    """Places are complex numbers in the lidar's frame: ahead + i left."""

    hand = 2

    def __init__(self) -> None:
        self._through: complex | None = None
        self._door = 0j

    def intent(self, readings: Floats) -> Floats | None:
        through = self._look(readings[:SECTORS])
        offset = self._door / through
        if offset.real < -BEYOND:
            return None
        # Head for the doorway's axis, and more steeply the less room is left.
        ahead = min(max(0.6 * (offset.real - 0.15), 0.2), 0.45)
        error = cmath.phase(complex(ahead, offset.imag) * through)
        forward = 0.9 * max(math.cos(error), 0) ** 4
        return np.array([forward, min(max(1.2 * error, -0.7), 0.7)])

    def _look(self, ranges: Floats) -> complex:
        """Find the doorway's middle, and return the direction through it."""
        points = (ranges * np.exp(1j * np.linspace(0, math.tau, SECTORS, False)))[ranges < FAR]
        near = points[np.abs(points) < max(WALL, 1.5 * ranges.min())]
        through = 1j * cmath.exp(0.5j * cmath.phase(np.sum((near - near.mean()) ** 2)))
        before = near.mean() if self._through is None else self._through
        self._through = through = through if (through / before).real > 0 else -through
        # The posts are the two nearest returns that have an empty sector between them.
        following = np.roll(points, -1)
        is_gap = np.angle(following / points) % math.tau > 1.5 * math.tau / SECTORS
        post = np.where(is_gap, np.abs(following - points), np.inf).argmin()
        self._door = complex(points[post] + following[post]) / 2
        return through

    def command(self, motion: Floats, readings: Floats, period: float) -> Floats:
        return motion * FULL_SPEEDS
