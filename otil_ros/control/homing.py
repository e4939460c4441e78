"""The slow way to the robot file's `reset.home`."""

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.control.limits import Limits
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout

NEAR = 0.05  # Within this share of a stride, the next command is home itself.


class Homing:
    """A straight line for the position commands, at `pace` of `max_speed`. Others stay at rest."""

    def __init__(self, layout: Layout) -> None:
        spec, moved = layout.robot.reset, layout.is_position
        assert spec
        assert spec.home
        if len(spec.home) != moved.sum():
            raise OtilError(
                f"reset.home has {len(spec.home)} numbers, "
                f"and the command has {moved.sum()} positions"
            )
        self._layout, self._home = layout, layout.stop.copy()
        self._home[moved] = spec.home
        if (outside := (self._home < layout.low) | (self._home > layout.high)).any():
            name = layout.action_names[outside.argmax()]
            raise OtilError(f"reset.home puts {name} outside `low` and `high`")
        limits, rate = Limits.of(layout), layout.robot.rate
        self._stride = spec.pace * limits.speed / rate
        self._braking = limits.acceleration / rate**2

    def command(self, last: Floats) -> Floats | None:
        """The next command after `last`, slowing down at the end; None once that was home.

        The guard keeps a target near the measured position, so a blocked robot never gets there.
        """
        way = self._home - self._layout.holding(last)
        if np.abs(way).max() < 1e-9:
            return None
        steps = np.abs(way / self._stride).max()
        if steps < NEAR:
            return self._home
        steps = max(steps, np.sqrt(np.abs(way) / self._braking).max(), 2)
        return np.where(self._layout.is_goal, self._home, self._home - way * (1 - 1 / steps))
