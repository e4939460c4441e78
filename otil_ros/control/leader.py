"""A leader arm: one that a person moves by hand, and whose joints have the robot's names."""

from typing import Any

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout

NUDGE = 0.03  # Radians, or a twentieth of a short range. Less may be noise.
NEAR = 0.2  # Radians, or a fifth of a short range.
SILENCE, REST = 0.2, 1.0  # Seconds.


class Leader:
    """It publishes all the time, so it counts from when it is moved.

    To demonstrate, the robot copies it, once it has been brought near the robot's own pose. To
    take over from a policy (`relative`), the robot copies its motion from wherever each is, until
    it rests. Neither makes the robot leap.
    """

    def __init__(self, layout: Layout, relative: bool) -> None:
        self._layout, self._relative = layout, relative
        self._joints = {
            at: each.joint
            for at, each in enumerate(layout.action_coordinates)
            if each.joint and layout.is_position[at]
        }
        if not self._joints:
            raise OtilError("a leader arm needs a robot whose joints are commanded by position")
        extent = layout.high - layout.low
        self._nudge, self._near = np.minimum(NUDGE, extent / 20), np.minimum(NEAR, extent / 5)
        self._at = self._mark = self._origin = np.full(len(extent), np.nan)
        """Where it is; where it was when it last counted as moved; and the time before that."""
        self._offset = np.zeros(len(extent))
        self._heard = self._moved = -np.inf
        self._leads = self._must_rest = False

    def hear(self, message: Any, readings: Floats, now: float) -> str | None:
        """Take its JointState. Returns what keeps it from leading, if it is being moved."""
        given = dict(zip(message.name, message.position, strict=False))
        self._leads = self.is_held(now)
        found = {at: given[name] for at, name in self._joints.items() if name in given}
        if not found or not np.isfinite(list(found.values())).all():
            raise OtilError(f"it gives no positions for {', '.join(self._joints.values())}")
        self._at = self._at.copy()
        self._at[list(found)] = list(found.values())
        is_new, self._heard = now - self._heard >= SILENCE, now
        self._mark = np.where(is_new | np.isnan(self._mark), self._at, self._mark)
        if not (np.abs(self._at - self._mark) > self._nudge).any():
            return None
        self._must_rest &= now - self._moved < REST
        self._origin, self._mark, self._moved = self._mark, self._at, now
        layout = self._layout
        gap = layout.positions(readings, np.nan) - self._at
        far = ~np.isnan(self._at) & ~layout.is_gripper & ~(np.abs(gap) <= self._near)
        if not (self._leads or self._relative) and far.any():
            at = int(far.argmax())
            return f"{'raise' if gap[at] > 0 else 'lower'} the leader's {self._joints[at]} to match"
        self._leads = not self._must_rest
        return None

    def is_held(self, now: float) -> bool:
        has_rested = self._relative and now - self._moved >= REST
        return self._leads and now - self._heard < SILENCE and not has_rested

    def let_go(self, until_rest: bool) -> None:
        """It leads again when it is next moved; or only once it has rested, and is moved."""
        self._leads = False
        self._must_rest |= until_rest

    def begin(self, last: Floats) -> None:
        """The robot is about to follow, from the command `last`."""
        if self._relative:
            self._offset = last - self._origin

    def command(self, otherwise: Floats) -> Floats:
        asked = self._at + self._offset
        return np.where(np.isnan(asked), otherwise, asked)
