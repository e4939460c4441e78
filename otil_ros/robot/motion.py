"""The path that a trajectory controller follows between the points that it was given."""

from dataclasses import dataclass

import numpy as np

from otil_ros.arrays import Floats, Indices


@dataclass(frozen=True)
class Motion:
    """Linear between positions, cubic with velocities, and quintic with accelerations too.

    The arrays have a row for each of `times`. NaN stands for a derivative that was not given.
    """

    places: Indices
    times: Floats
    positions: Floats
    velocities: Floats
    accelerations: Floats

    def at(self, time: float | Floats) -> Floats:
        """The positions at a time, or a row for each of several. It rests at either end."""
        times = self.times
        after = np.minimum(np.searchsorted(times, time, "right"), len(times) - 1)
        before = np.maximum(after - 1, 0)
        span = np.asarray(times[after] - times[before])[..., None]
        passed = np.asarray(time - times[before])[..., None]
        s = np.where(passed >= span, 1.0, np.maximum(passed, 0) / np.maximum(span, 1e-9))
        start, rise = self.positions[before], self.positions[after] - self.positions[before]
        # Each higher degree is the lower one, plus a bend that is zero at both ends.
        v0, v1 = self.velocities[before] * span - rise, self.velocities[after] * span - rise
        cubic = s * (1 - s) * (v0 * (1 - s) - v1 * s)
        a0 = self.accelerations[before] * span**2 + 4 * v0 + 2 * v1
        a1 = self.accelerations[after] * span**2 - 2 * v0 - 4 * v1
        quintic = (s * (1 - s)) ** 2 * (a0 * (1 - s) + a1 * s) / 2
        bend = np.where(np.isnan(quintic), np.where(np.isnan(cubic), 0.0, cubic), cubic + quintic)
        return np.where(s >= 1, self.positions[after], start + s * rise + bend)
