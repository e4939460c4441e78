"""Dotted fields of any message type."""

import math
import re
from collections.abc import Callable
from functools import reduce
from operator import attrgetter
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import OtilError
from otil_ros.robot.coordinate import Coordinate, Kind
from otil_ros.robot.messages import QUATERNION, MessageType
from otil_ros.robot.signals.base import Signal
from otil_ros.robot.signals.meaning import field_coordinate
from otil_ros.robot.spec import ActionSpec, TopicSpec

_AXES = [f"{axis}_axis.{part}" for axis in "xy" for part in "xyz"]


class Fields(Signal):
    """Numbers by path. An orientation is read in a form that is the same for q and -q."""

    def __init__(self, spec: TopicSpec, kind: MessageType) -> None:
        super().__init__(spec, kind)
        if not spec.fields:
            raise OtilError(f"{kind.name} needs `fields`, from: {', '.join(kind.fields())}")
        picked: dict[str, set[str]] = {}
        for field in spec.fields:
            for path, part in self._expand(field):
                picked.setdefault(path, set()).add(part)

        self.coordinates = []
        self._readers: list[tuple[Callable[[Any], Any], Callable[[Any], list[float]]]] = []
        for path, parts in picked.items():
            if parts == {""}:
                convert = _number
                self.coordinates.append(field_coordinate(spec.key, path, self._describe(path)[2]))
            elif isinstance(spec, ActionSpec):
                raise OtilError("a command cannot vary an orientation: give it under `fixed`")
            elif parts <= {"yaw", "z", "w"}:
                convert = _yaw
                label = f"{path}.yaw".strip(".")
                self.coordinates.append(
                    Coordinate(
                        spec.key, label, Kind.ANGLE, "rad", field=path, axis="yaw", wraps=True
                    )
                )
            else:
                convert = _axes
                self.coordinates += [
                    Coordinate(
                        spec.key,
                        f"{path}.{axis}".strip("."),
                        Kind.ORIENTATION,
                        field=path,
                        axis=axis,
                    )
                    for axis in _AXES
                ]
            self._readers.append((_getter(path), convert))
        self._all = np.arange(len(self.labels))
        if isinstance(spec, ActionSpec):
            for path in spec.fixed:
                self._describe(path)

    def read(self, message: Any, age: float = 0.0) -> tuple[Indices, Floats]:
        try:
            values = [value for get, convert in self._readers for value in convert(get(message))]
        except IndexError as error:
            raise OtilError(f"an array is too short for {', '.join(self.spec.fields)}") from error
        return self._all, np.array(values, np.float64)

    def write(self, message: Any, values: Floats, period: float) -> None:
        assert isinstance(self.spec, ActionSpec)
        for path, value in (*self.spec.fixed.items(), *zip(self.labels, values, strict=True)):
            *parents, name = path.split(".")
            parent = reduce(_child, parents, message)
            if name.isdigit():
                parent[int(name)] = value
            else:
                setattr(parent, name, value)

    def _describe(self, path: str) -> tuple[Nodetype, Any, str | None]:
        """The kind and detail of a field, and the type of the message that holds it."""
        kind: Nodetype = Nodetype.NAME
        detail: Any = self.kind.name
        holder = None
        for part in path.split("."):
            holder = detail if kind == Nodetype.NAME else None
            fields = self.kind.fields(holder) if holder else {}
            if part.isdigit() and kind in (Nodetype.ARRAY, Nodetype.SEQUENCE):
                kind, detail = detail[0]
            elif part == "yaw" and holder == QUATERNION:
                kind, detail = fields["z"]
            elif part in fields:
                kind, detail = fields[part]
            else:
                options = f"; at `{part}` it has {', '.join(fields)}" if fields else ""
                raise OtilError(f"{self.kind.name} has no field {path}{options}")
        return kind, detail, holder

    def _expand(self, field: str) -> list[tuple[str, str]]:
        """Each number under a field as (path, ""), or as (its quaternion's path, part)."""
        path = re.sub(r"\[(\d+)\]", r".\1", field)
        kind, detail, holder = self._describe(path)
        if holder == QUATERNION:
            parent, _, part = path.rpartition(".")
            return [(parent, part)]
        if kind == Nodetype.BASE and detail[0] != "string":
            return [(path, "")]
        if kind == Nodetype.NAME:
            parts = list(self.kind.fields(detail))
        elif kind == Nodetype.ARRAY:
            parts = [str(index) for index in range(detail[1])]
        elif kind == Nodetype.SEQUENCE:
            raise OtilError(f"{path} has no fixed length: give `size`, or items such as {path}.0")
        else:
            raise OtilError(f"{path} is text, not a number")
        return [leaf for part in parts for leaf in self._expand(f"{path}.{part}")]


def _child(parent: Any, part: str) -> Any:
    return parent[int(part)] if part.isdigit() else getattr(parent, part)


def _getter(path: str) -> Callable[[Any], Any]:
    parts = path.split(".") if path else []
    if parts and not any(map(str.isdigit, parts)):
        return attrgetter(path)
    return lambda message: reduce(_child, parts, message)


def _number(value: Any, /) -> list[float]:
    return [value]


def _yaw(quaternion: Any, /) -> list[float]:
    x, y = _axes(quaternion)[:2]
    return [math.atan2(y, x)]


def _axes(quaternion: Any, /) -> list[float]:
    """The rotated x and y axes."""
    x, y, z, w = quaternion.x, quaternion.y, quaternion.z, quaternion.w
    norm = x * x + y * y + z * z + w * w
    if norm == 0:
        raise OtilError("its orientation is all zeros")
    s = 2 / norm
    return [
        *(1 - s * (y * y + z * z), s * (x * y + z * w), s * (x * z - y * w)),
        *(s * (x * y - z * w), 1 - s * (x * x + z * z), s * (y * z + x * w)),
    ]
