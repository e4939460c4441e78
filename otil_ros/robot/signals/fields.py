"""Dotted fields of any message type."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import OtilError
from otil_ros.robot import rotations
from otil_ros.robot.coordinate import Coordinate, Kind, joint_coordinate
from otil_ros.robot.messages import QUATERNION, MessageType
from otil_ros.robot.signals.base import Signal
from otil_ros.robot.signals.meaning import AXES, field_coordinate
from otil_ros.robot.signals.paths import Fixed, describe, dotted, getter, put
from otil_ros.robot.spec import ActionSpec, StateSpec, TopicSpec

MAX_TURN = 3.0  # Radians. A rotation vector jumps at pi.
_ROTATED_AXES = [f"{axis}_axis.{part}" for axis in "xy" for part in AXES]
_HEADING = {"yaw", "z", "w"}


class Fields(Signal):
    """Numbers by path. An orientation is read in a form that is the same for q and -q.

    In a command, and in the state entry that measures one, that form is the rotation vector from
    the orientation `centre`.
    """

    def __init__(
        self, spec: TopicSpec, kind: MessageType, centre: rotations.Quaternion | None = None
    ) -> None:
        super().__init__(spec, kind)
        if not spec.fields:
            raise OtilError(f"{kind.name} needs `fields`, from: {', '.join(kind.fields())}")
        picked: dict[str, set[str]] = {}
        for field in spec.fields:
            for path, part in self._expand(dotted(field)):
                picked.setdefault(path, set()).add(part)

        self._fixed = Fixed(spec, kind)
        self._centre = spec.centre if isinstance(spec, ActionSpec) else centre
        self.coordinates = []
        self._turns: dict[str, list[int]] = {}
        """For each commanded orientation, the places of its rotation vector's last numbers."""
        self._readers = [(getter(path), self._add(path, parts)) for path, parts in picked.items()]
        if isinstance(spec, StateSpec) and spec.frame:
            self.coordinates = [replace(each, frame=spec.frame) for each in self.coordinates]
        self._all = np.arange(len(self.coordinates))
        self.turns = bool(self._turns)
        """Whether it has a rotation vector."""
        self._scale = np.ones(len(self._all))
        if isinstance(spec, ActionSpec):
            self._plan_command(spec)

    def _add(self, path: str, parts: set[str]) -> Callable[[Any], Any]:
        """Name the numbers at a path, and return what makes them from the value there."""
        key, prefix = self.spec.key, f"{path}." * bool(path)
        if parts == {""}:
            self.coordinates.append(field_coordinate(key, path, describe(self.kind, path).holder))
            return _number
        if self._centre:
            axes = AXES[2:] if parts <= _HEADING else AXES
            self._turns[path] = [len(self.coordinates) + at for at in range(len(axes))]
            self.coordinates += [
                Coordinate(key, f"{prefix}r{a}", Kind.ANGLE, "rad", field=path, axis=a, vector=path)
                for a in axes
            ]
            return lambda quaternion: self._turn(quaternion)[-len(axes) :]
        if parts <= _HEADING:
            self.coordinates.append(
                Coordinate(
                    key, f"{prefix}yaw", Kind.ANGLE, "rad", field=path, axis="yaw", wraps=True
                )
            )
            return _yaw
        self.coordinates += [
            Coordinate(key, prefix + axis, Kind.ORIENTATION, field=path, axis=axis)
            for axis in _ROTATED_AXES
        ]
        return _axes

    def _plan_command(self, spec: ActionSpec) -> None:
        if self._turns and spec.mode != "position":
            raise OtilError("an orientation is commanded in mode position")
        if spec.scale:
            if len(spec.scale) not in (1, len(self._all)):
                raise OtilError(
                    f"`scale` has {len(spec.scale)} numbers, and the command {len(self._all)}"
                )
            self._scale *= spec.scale
        if spec.orientation and not self._turns:
            self._turns = {path: [] for path in self._orientations(self.kind.name)}
            if len(self._turns) != 1:
                raise OtilError(f"`orientation` needs a type with one, and {spec.type} is not")
        for path in self._turns:
            if any(field.startswith(f"{path}.") for field in spec.fixed):
                raise OtilError(f"give {path} under `orientation`, and not under `fixed`")

    def _orientations(self, name: str, path: str = "") -> list[str]:
        if name == QUATERNION:
            return [path[1:]]
        return [
            found
            for field, (shape, detail) in self.kind.fields(name).items()
            if shape == Nodetype.NAME
            for found in self._orientations(detail, f"{path}.{field}")
        ]

    def _turn(self, quaternion: Any) -> rotations.Vector:
        assert self._centre
        now = rotations.of_message(quaternion)
        vector = rotations.to_vector(rotations.product(now, rotations.inverse(self._centre)))
        if math.hypot(*vector) > MAX_TURN:
            raise OtilError(
                "its orientation is half a turn from the command's `orientation`, which must be "
                f"near the middle of the motion, as in {[round(part, 2) + 0 for part in now]}"
            )
        return vector

    def read(self, message: Any, age: float = 0.0) -> tuple[Indices, Floats]:
        if not self._fixed.is_ours(message):
            return self._all[:0], np.empty(0)
        try:
            values = [value for get, convert in self._readers for value in convert(get(message))]
        except IndexError as error:
            raise OtilError(f"an array is too short for {', '.join(self.spec.fields)}") from error
        return self._all, self._scale * values

    def write(self, message: Any, values: Floats, period: float) -> None:
        assert self._centre
        self._fixed.write(message)
        for each, value in zip(self.coordinates, values / self._scale, strict=True):
            if each.field and each.field not in self._turns:
                put(message, each.field, value)
        for path, places in self._turns.items():
            turn = rotations.from_vector([*[0.0] * (3 - len(places)), *values[places]])
            q = getter(path)(message)
            q.x, q.y, q.z, q.w = rotations.product(turn, self._centre)

    def _expand(self, path: str) -> list[tuple[str, str]]:
        """Each number under a field as (path, ""), or as (its quaternion's path, part)."""
        shape, detail, holder = describe(self.kind, path)
        if holder == QUATERNION:
            parent, _, part = path.rpartition(".")
            return [(parent, part)]
        if shape == Nodetype.BASE and detail[0] != "string":
            return [(path, "")]
        if shape == Nodetype.NAME:
            parts = list(self.kind.fields(detail))
        elif shape == Nodetype.ARRAY:
            parts = [str(index) for index in range(detail[1])]
        elif shape == Nodetype.SEQUENCE:
            raise OtilError(f"{path} has no fixed length: give `size`, or items such as {path}.0")
        else:
            raise OtilError(f"{path} is text, not a number")
        return [leaf for part in parts for leaf in self._expand(f"{path}.{part}")]


class SingleJoint(Fields):
    """One number that is a joint's, such as a gripper's opening."""

    def __init__(self, spec: TopicSpec, kind: MessageType) -> None:
        super().__init__(spec.model_copy(update={"fields": spec.fields or ["data"]}), kind)
        if len(self.coordinates) > 1:
            raise OtilError("`joints` names one number, and `fields` several")
        quantity = spec.mode if isinstance(spec, ActionSpec) else "position"
        joint = joint_coordinate(spec.key, spec.joints[0], quantity)
        self.coordinates = [replace(joint, field=self.coordinates[0].field)]


def _number(value: Any, /) -> list[float]:
    return [value]


def _yaw(quaternion: Any, /) -> list[float]:
    x, y = _axes(quaternion)[:2]
    return [math.atan2(y, x)]


def _axes(quaternion: Any, /) -> list[float]:
    """The rotated x and y axes."""
    x, y, z, w = rotations.of_message(quaternion)
    return [
        *(1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w)),
        *(2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w)),
    ]
