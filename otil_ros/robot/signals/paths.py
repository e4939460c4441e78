"""Dotted paths into a message, and the fields of a command that never change."""

import re
from collections.abc import Callable
from functools import reduce
from operator import attrgetter
from typing import Any, NamedTuple

from rosbags.interfaces import Nodetype

from otil_ros.errors import OtilError
from otil_ros.robot.messages import QUATERNION, MessageType
from otil_ros.robot.spec import ActionSpec, TopicSpec


class Field(NamedTuple):
    shape: Nodetype
    detail: Any
    holder: str | None
    """The type of the message that has it."""


def dotted(field: str) -> str:
    return re.sub(r"\[(\d+)\]", r".\1", field)


def describe(kind: MessageType, path: str) -> Field:
    shape: Nodetype = Nodetype.NAME
    detail: Any = kind.name
    holder = None
    for part in path.split("."):
        holder = detail if shape == Nodetype.NAME else None
        fields = kind.fields(holder) if holder else {}
        if part.isdigit() and shape in (Nodetype.ARRAY, Nodetype.SEQUENCE):
            shape, detail = detail[0]
        elif part == "yaw" and holder == QUATERNION:
            shape, detail = fields["z"]
        elif part in fields:
            shape, detail = fields[part]
        else:
            options = f"; at `{part}` it has {', '.join(fields)}" if fields else ""
            raise OtilError(f"{kind.name} has no field {path}{options}")
    return Field(shape, detail, holder)


def _child(parent: Any, part: str) -> Any:
    return parent[int(part)] if part.isdigit() else getattr(parent, part)


def getter(path: str) -> Callable[[Any], Any]:
    parts = path.split(".") if path else []
    if parts and not any(map(str.isdigit, parts)):
        return attrgetter(path)
    return lambda message: reduce(_child, parts, message)


def put(message: Any, path: str, value: Any) -> None:
    *parents, name = path.split(".")
    parent = reduce(_child, parents, message)
    if name.isdigit():
        parent[int(name)] = value
    else:
        setattr(parent, name, value)


class Fixed:
    """An entry's `fixed` fields. Their text names whom a command is for, such as a joint group."""

    def __init__(self, spec: TopicSpec, kind: MessageType) -> None:
        given = spec.fixed if isinstance(spec, ActionSpec) else {}
        self._values = {dotted(path): _typed(kind, dotted(path), v) for path, v in given.items()}
        self._texts = [
            (getter(path), value)
            for path, value in self._values.items()
            if isinstance(value, str) and path != "header.frame_id"
        ]

    def write(self, message: Any) -> None:
        for path, value in self._values.items():
            put(message, path, value)

    def is_ours(self, message: Any) -> bool:
        return all(get(message) == text for get, text in self._texts)


def _typed(kind: MessageType, path: str, value: float | str) -> float | str:
    shape, detail, _ = describe(kind, path)
    if shape != Nodetype.BASE:
        raise OtilError(f"`fixed` takes single numbers and texts, and {path} is neither")
    if detail[0] == "string":
        return str(value)
    try:
        number = float(value)  # YAML reads 1e-3 as text.
    except ValueError:
        raise OtilError(f"`fixed`: {path} takes a number, not {value!r}") from None
    is_real = detail[0].startswith("float")
    if not (abs(number) < float("inf") if is_real else number.is_integer()):
        raise OtilError(f"`fixed`: {path} is a {detail[0]}, and cannot be {value}")
    return number if is_real else int(number)
