"""Messages that name their joints. Every message is mapped by name, whatever its order."""

from functools import lru_cache
from typing import Any

import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import OtilError
from otil_ros.robot.coordinate import joint_coordinate
from otil_ros.robot.messages import MessageType, set_time
from otil_ros.robot.motion import Motion
from otil_ros.robot.signals.base import Signal
from otil_ros.robot.spec import ActionSpec, TopicSpec

LATE = 0.25  # Seconds by which a trajectory may have ended on arrival, and still count.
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
        self.coordinates = [
            joint_coordinate(spec.key, joint, name)
            for name in self._quantities
            for joint in spec.joints
        ]
        self._order = spec.joints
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
        """A message with no names has those of the last that had any, or else the file's."""
        if names:
            self._order = names
        elif count := len(arrays[0]):
            names = self._order
            if count != len(names):
                raise OtilError(f"it has {count} numbers and no names, for {len(names)} joints")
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
    """Reads the path that a controller makes of a trajectory, and writes ones of one point."""

    timed = True

    def read(self, message: Any, age: float = 0.0) -> tuple[Indices, Floats]:
        """Where the trajectory ends. `motion` gives the way there."""
        if not message.points:
            raise OtilError("the trajectory has no points")
        arrays = [getattr(message.points[-1], _POINT_FIELDS[name]) for name in self._quantities]
        return self._pick(message.joint_names, arrays)

    def motion(
        self,
        message: Any,
        now: float,
        start: Floats,
        speed: Floats | None = None,
        offset: float = 0.0,
    ) -> Motion:
        """The path of a trajectory that arrives `now`, with the joints at `start` and `speed`.

        Both are in the order of `labels`; a joint whose start is NaN waits at its first point. The
        stamp plus `offset` is when the trajectory begins, and a stamp of zero means now.
        """
        places = self.read(message)[0]
        names, points = message.joint_names or self._order, message.points
        stamp = seconds_of(message.header.stamp)
        times = np.array([seconds_of(point.time_from_start) for point in points])
        times += stamp + offset if stamp else now
        if (np.diff(times) < 0).any():
            raise OtilError("the times of the trajectory's points run backwards")
        if times[-1] < now - LATE:
            raise OtilError("by its stamp the trajectory had ended, so a controller rejects it")
        theirs, absent = self._places(tuple(names))[1], np.full(len(names), np.nan)

        def table(field: str) -> Floats:
            rows = [getattr(point, field) for point in points]
            return np.array([row if len(row) == len(names) else absent for row in rows])[:, theirs]

        positions, velocities, accelerations = map(
            table, ("positions", "velocities", "accelerations")
        )
        if not np.isfinite(positions).all():
            raise OtilError("a point of the trajectory lacks a position, or has a NaN")
        if np.isinf(velocities).any() or np.isinf(accelerations).any():
            raise OtilError("a point of the trajectory has an infinite velocity or acceleration")
        if times[0] > now:
            first = np.where(np.isnan(start[places]), positions[0], start[places])
            moving = np.zeros(len(places)) if speed is None else np.nan_to_num(speed[places])
            times, positions = np.append(now, times), np.vstack([first, positions])
            velocities = np.vstack([moving, velocities])
            accelerations = np.vstack([absent[theirs], accelerations])
        return Motion(places, times, positions, velocities, accelerations)

    def write(self, message: Any, values: Floats, period: float) -> None:
        point = self.kind.blank("trajectory_msgs/msg/JointTrajectoryPoint")
        setattr(point, _POINT_FIELDS[self._quantities[0]], values)
        set_time(point.time_from_start, period)
        message.joint_names = self.spec.joints
        message.points = [point]
        set_time(message.header.stamp, 0)  # Zero starts it on arrival, whatever the clocks say.


def seconds_of(time: Any) -> float:
    """Of a Time or Duration message."""
    return float(time.sec + time.nanosec / 1e9)
