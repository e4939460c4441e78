"""Messages that name their joints. Every message is mapped by name, whatever its order."""

from functools import lru_cache
from typing import Any

import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import OtilError
from otil_ros.robot.messages import MessageType, set_time
from otil_ros.robot.signals.base import Signal
from otil_ros.robot.spec import ActionSpec, TopicSpec

_POINT_FIELDS = {"position": "positions", "velocity": "velocities", "effort": "effort"}


class _NamedJoints(Signal):
    def __init__(self, spec: TopicSpec, kind: MessageType) -> None:
        super().__init__(spec, kind)
        if not spec.joints:
            raise OtilError(f"{kind.name} needs `joints`")
        singular = {plural: name for name, plural in _POINT_FIELDS.items()}
        default = [spec.mode] if isinstance(spec, ActionSpec) else ["position"]
        self._quantities = [singular.get(field, field) for field in spec.fields] or default
        allowed = default if isinstance(spec, ActionSpec) else list(_POINT_FIELDS)
        for quantity in self._quantities:
            if quantity not in allowed:
                raise OtilError(f"`fields` has {quantity!r}; here it takes {', '.join(allowed)}")
        self.labels = [f"{joint}.{name}" for name in self._quantities for joint in spec.joints]
        self._places = lru_cache(maxsize=64)(self._match)

    def _match(self, names: tuple[str, ...]) -> tuple[Indices, Indices]:
        """Where our joints go in `labels`, and where they are in the message's stacked arrays."""
        joints, self.offered = self.spec.joints, names
        found = [(at, names.index(joint)) for at, joint in enumerate(joints) if joint in names]
        rows = range(len(self._quantities))
        ours = [row * len(joints) + at for row in rows for at, _ in found]
        theirs = [row * len(names) + at for row in rows for _, at in found]
        return np.array(ours, np.intp), np.array(theirs, np.intp)

    def _pick(self, names: list[str], arrays: list[Floats]) -> tuple[Indices, Floats]:
        ours, theirs = self._places(tuple(names))
        if not len(ours):
            return ours, np.empty(0)
        for quantity, array in zip(self._quantities, arrays, strict=True):
            if len(array) != len(names):
                raise OtilError(f"`{quantity}` has {len(array)} numbers for {len(names)} joints")
        return ours, np.concatenate(arrays)[theirs]


class JointState(_NamedJoints):
    def read(self, message: Any, age: float = 0.0) -> tuple[Indices, Floats]:
        return self._pick(message.name, [getattr(message, name) for name in self._quantities])

    def write(self, message: Any, values: Floats, period: float) -> None:
        message.name = self.spec.joints
        setattr(message, self._quantities[0], values)


class JointTrajectory(_NamedJoints):
    """Reads the place that a trajectory has reached, and writes trajectories of one point."""

    timed = True

    def read(self, message: Any, age: float = 0.0) -> tuple[Indices, Floats]:
        points = message.points
        if not points:
            raise OtilError("the trajectory has no points")
        times = [
            point.time_from_start.sec + point.time_from_start.nanosec / 1e9 for point in points
        ]
        index, share = divmod(float(np.interp(age, times, range(len(points)))), 1)
        ours, before = self._point(message, int(index))
        if not share:
            return ours, before
        return ours, before + share * (self._point(message, int(index) + 1)[1] - before)

    def _point(self, message: Any, index: int) -> tuple[Indices, Floats]:
        point = message.points[index]
        arrays = [getattr(point, _POINT_FIELDS[name]) for name in self._quantities]
        return self._pick(message.joint_names, arrays)

    def write(self, message: Any, values: Floats, period: float) -> None:
        point = self.kind.blank("trajectory_msgs/msg/JointTrajectoryPoint")
        setattr(point, _POINT_FIELDS[self._quantities[0]], values)
        set_time(point.time_from_start, period)
        message.joint_names = self.spec.joints
        message.points = [point]
        set_time(message.header.stamp, 0)  # Zero starts it on arrival, whatever the clocks say.
