"""Turns a direction that a person holds into a robot's next command."""

from typing import TYPE_CHECKING

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.errors import OtilError
from otil_ros.robot.coordinate import Coordinate, Kind
from otil_ros.robot.layout import Layout

if TYPE_CHECKING:
    from otil_ros.robot.kinematics import Chain

MOTIONS = ("x", "y", "z", "rx", "ry", "rz")
TOOL_SPEEDS = np.repeat([0.2, 1.0], 3)  # In m/s and rad/s, where the joints' limits allow them.
DAMPING = 0.02, 0.1  # Near a singularity the tool slows down, and no joint speeds up.


class Jog:
    """Each control moves one coordinate of the command. A direction is in [-1, 1] for each."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.names = layout.action_names
        self.roles = [
            "grip" if is_gripper else _role(each)
            for each, is_gripper in zip(layout.action_coordinates, layout.is_gripper, strict=True)
        ]
        """For each control: one of `MOTIONS`, `grip`, or None."""
        self.is_goal = layout.is_goal
        speed = np.where(layout.is_goal, 0, layout.per_action("max_speed", np.inf))
        self._up = np.where(
            layout.is_position, speed / layout.robot.rate, layout.high - layout.stop
        )
        self._down = np.where(layout.is_position, self._up, layout.stop - layout.low)

    def begin(self) -> None:
        """The robot may have been moved since the last command."""

    def command(self, direction: Floats, last: Floats, readings: Floats) -> Floats:
        """A gripper's goal is the limit in its direction."""
        layout = self.layout
        moved = layout.holding(last) + direction * np.where(direction > 0, self._up, self._down)
        limits = np.where(direction > 0, layout.high, layout.low)
        return np.where(layout.is_goal & (direction != 0), limits, moved)


def _role(coordinate: Coordinate) -> str | None:
    axis = "z" if coordinate.axis == "yaw" else coordinate.axis
    return axis and f"r{axis}" if coordinate.is_angular else axis


class ToolJog(Jog):
    """Moves a tool along and about the base's axes, for an arm that is commanded by its joints.

    Position comes first: an arm of under six joints keeps the orientation as well as it can.
    """

    def __init__(self, layout: Layout, chain: "Chain") -> None:
        super().__init__(layout)
        self._chain = chain
        movable = {
            each.joint: at
            for at, each in enumerate(layout.action_coordinates)
            if each.kind is not Kind.EFFORT
        }
        sensed = {
            each.joint: at
            for at, each in enumerate(layout.coordinates[: layout.sensed])
            if each.kind is Kind.POSITION
        }
        for joint in chain.joints:
            if joint not in movable or joint not in sensed:
                raise OtilError(
                    f"to move the tool, {joint} must be in `state`, and in `action` by position "
                    "or velocity"
                )
        if not chain.joints:
            raise OtilError("no joint of the model moves that tool")
        self._arm = np.array([movable[joint] for joint in chain.joints])
        self._sensed = np.array([sensed[joint] for joint in chain.joints])
        self._others = np.setdiff1d(np.arange(len(self.names)), self._arm)
        self.names = [f"tool {name}" for name in MOTIONS] + [self.names[at] for at in self._others]
        self.roles = [*MOTIONS, *("grip" if layout.is_gripper[at] else None for at in self._others)]
        self.is_goal = np.r_[[False] * len(MOTIONS), layout.is_goal[self._others]]
        self.begin()

    def begin(self) -> None:
        self._kept: tuple[Floats, Floats] | None = None

    def command(self, direction: Floats, last: Floats, readings: Floats) -> Floats:
        layout, arm, plain = self.layout, self._arm, np.zeros(len(last))
        plain[self._others], motion = direction[len(MOTIONS) :], direction[: len(MOTIONS)]
        command = super().command(plain, last, readings)
        if not motion.any():
            self.begin()
            return command
        is_position, rate = layout.is_position[arm], layout.robot.rate
        positions = np.where(is_position, last[arm], readings[self._sensed])
        change = self._solve(positions, motion * TOOL_SPEEDS / rate) * np.where(
            is_position, 1, rate
        )
        # All joints slow down together for the one that is at a limit, so the tool keeps its line.
        room = np.where(change > 0, layout.high[arm] - command[arm], command[arm] - layout.low[arm])
        most = np.abs(motion).max() * np.where(change > 0, self._up[arm], self._down[arm])
        shares = np.clip(room, 0, most) / np.maximum(np.abs(change), 1e-12)
        command[arm] += change * shares[np.abs(change) > 1e-6].min(initial=1)
        return command

    def _solve(self, positions: Floats, step: Floats) -> Floats:
        """The joints' change for a step of the tool, which also undoes drift on the other axes."""
        place, matrix = self._chain.transform(positions)
        kept, facing = self._kept or (place, matrix)
        kept, facing = np.where(step[:3], place, kept), matrix if step[3:].any() else facing
        self._kept = kept, facing
        drift = np.r_[kept - place, np.cross(matrix.T, facing.T).sum(axis=0) / 2]
        most = TOOL_SPEEDS / self.layout.robot.rate / 2
        way = step + np.clip(drift, -most, most)
        linear, angular = np.split(self._chain.jacobian(positions), 2)
        change = _damped(linear, way[:3], DAMPING[0])
        free = np.eye(len(positions)) - np.linalg.pinv(linear) @ linear
        return change + _damped(angular @ free, way[3:] - angular @ change, DAMPING[1])


def _damped(jacobian: Floats, way: Floats, damping: float) -> Floats:
    return jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + damping**2 * np.eye(3), way)
