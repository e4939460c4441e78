"""The slow way to the robot file's `reset.home`."""

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout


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
        self._stride = spec.pace * layout.per_action("max_speed", np.inf) / layout.robot.rate

    def wish(self, last: Floats) -> Floats | None:
        """The next command after `last`; None once that was home.

        The guard keeps a target near the measured position, so a blocked robot never gets there.
        """
        way = self._home - self._layout.holding(last)
        steps = np.abs(way / self._stride).max()
        return None if steps < 1e-6 else self._home - way * max(1 - 1 / steps, 0)
