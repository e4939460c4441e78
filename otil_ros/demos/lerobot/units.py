"""Converts a data set's joints to the robot's units.

LeRobot records no units. Its own drivers give a gripper from 0 to 100, and other joints in degrees
or from -100 to 100 over their range. Data from simulators and from ROS is in the robot's units.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from otil_ros.arrays import Floats, Mask
from otil_ros.demos.lerobot.names import joint_words
from otil_ros.errors import OtilError
from otil_ros.robot.coordinate import Coordinate, Kind
from otil_ros.robot.layout import Layout
from otil_ros.robot.lerobot_spec import Units

DEGREE = math.pi / 180
MARGIN = 0.2  # Demos may pass a joint's limits by this share of its range.
TURN = 4095  # The steps of a servo's encoder.
DESCRIPTIONS = {
    "degrees": "degrees",
    "range": "-100 to 100 over each joint's range",
    "old_degrees": "degrees from LeRobot's old zero, with the arm stretched out",
}
_OLD_ZERO = {
    ("shoulder", "lift"): (-DEGREE, math.pi / 2),
    ("elbow", "flex"): (DEGREE, -math.pi / 2),
}

Conversion = tuple[float, float]
"""Ours is the first times theirs, plus the second."""
SAME = (1.0, 0.0)


@dataclass(frozen=True)
class Joint:
    """A joint's position, speed or effort, with the limits of its position."""

    coordinate: Coordinate
    limits: tuple[float, float] | None

    @classmethod
    def of(cls, coordinate: Coordinate, layout: Layout) -> "Joint":
        lows, highs = np.hstack([layout.bounds, [layout.low, layout.high]])
        for each, low, high in reversed(list(zip(layout.coordinates, lows, highs, strict=True))):
            is_same = each.joint == coordinate.joint and each.kind is Kind.POSITION
            if is_same and math.isfinite(high - low):
                return cls(coordinate, (float(low), float(high)))
        return cls(coordinate, None)

    @property
    def is_gripper(self) -> bool:
        name = (self.coordinate.joint or "").lower()
        return any(word in name for word in ("grip", "jaw", "finger", "knuckle"))

    def conversion(self, units: Units) -> Conversion:
        """With no limits, a range becomes a share: 0 to 1 for a gripper, and else -1 to 1."""
        if units == "native" or self.coordinate.kind is Kind.EFFORT:
            return SAME
        if self.is_gripper:
            low, high = self.limits or (0, 1)
            scale, offset = (high - low) / 100, low
        elif units == "range":
            low, high = self.limits or (-1, 1)
            scale, offset = (high - low) / 200, (high + low) / 2
        else:
            name = tuple(joint_words(self.coordinate.joint or "")[-2:])
            moved = _OLD_ZERO if units == "old_degrees" else {}
            scale, offset = next((moved[key] for key in moved if key == name), (DEGREE, 0.0))
        return scale, offset if self.coordinate.kind is Kind.POSITION else 0.0

    def fits(self, values: Floats, units: Units) -> bool:
        scale, offset = self.conversion(units)
        low, high = self.limits or (-2 * math.pi, 2 * math.pi)
        ends, room = scale * np.array([values.min(), values.max()]) + offset, MARGIN * (high - low)
        return bool(low - room <= ends.min() and ends.max() <= high + room)


def arm_units(arm: Sequence[tuple[Joint, Floats]], has_old_names: bool) -> Units:
    """From the positions of joints other than grippers: the likeliest that keep to the limits."""
    limited = [pair for pair in arm if pair[0].limits] or arm  # A wheel turns without end.
    if all(np.abs(v).max() <= 2 * math.pi or joint.fits(v, "native") for joint, v in limited):
        return "native"
    likely: list[Units] = ["range"] if _is_range([values for _, values in arm]) else []
    likely += ["old_degrees", "degrees"] if has_old_names else ["degrees"]
    for units in likely:
        if all(joint.fits(values, units) for joint, values in arm):
            return units
    raise misfit(*next(pair for pair in arm if not pair[0].fits(pair[1], likely[-1])))


def gripper_units(joint: Joint, values: Floats, arm: Units) -> Units:
    """A gripper may run from 0 to 100 beside an arm in radians, and the other way round."""
    likely: list[Units] = ["native", "degrees"] if arm == "native" else ["degrees", "native"]
    for units in likely:
        is_share = arm == "native" and values.max() <= 1.05  # 0 to 1 is no use of 0 to 100.
        if joint.fits(values, units) and (units == "native" or not is_share):
            return units
    raise misfit(joint, values)


def misfit(joint: Joint, values: Floats) -> OtilError:
    limits = f"the robot's limits, {list(joint.limits)}" if joint.limits else "a turn"
    return OtilError(
        f"{joint.coordinate.joint} runs from {values.min():.4g} to {values.max():.4g} in it, which "
        f"is not within {limits} in any units that LeRobot uses. Say what they are in the robot "
        f"file: lerobot: {{convert: {{{joint.coordinate.joint}: [SCALE, OFFSET]}}}}"
    )


def _is_range(joints: list[Floats]) -> bool:
    """Such numbers are cut off at 100, and their steps are not those of an encoder in degrees."""
    peak = max(np.abs(values).max() for values in joints)
    if peak >= 100:
        return bool(peak == 100)
    ranges = {_steps_in_range(values) for values in joints} - {None}
    return len(ranges) > 1  # Rounding would give every joint the same.


def _steps_in_range(values: Floats) -> int | None:
    """Into how many equal steps the values part the range from -100 to 100, if they do."""
    some = np.unique(values)[:40]
    counts = np.arange(TURN // 8, TURN + 1)

    def are_whole(steps: Floats) -> Mask:
        return np.abs(steps - steps.round()).max(axis=-1) < 0.005

    if len(some) < 8 or are_whole(some * TURN / 180):
        return None
    return next(iter(counts[are_whole(np.outer(counts, some + 100) / 200)].tolist()), None)
