"""Message types with no ROS: bags, live topics and the simulator share these codecs."""

import os
import struct
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from otil_ros.errors import OtilError

QUATERNION = "geometry_msgs/msg/Quaternion"

# Common types that are not among the standard ones. Bags from before Iron do not define them.
_TURTLE = [f"float32 {name}" for name in ("x", "y", "theta", "linear_velocity", "angular_velocity")]
_STEERING = ("steering_angle", "steering_angle_velocity", "speed", "acceleration", "jerk")
_COMMON = {
    "turtlesim/msg/Pose": _TURTLE,
    "ackermann_msgs/msg/AckermannDrive": [f"float32 {name}" for name in _STEERING],
    "ackermann_msgs/msg/AckermannDriveStamped": ["std_msgs/Header header", "AckermannDrive drive"],
    "interbotix_xs_msgs/msg/JointGroupCommand": ["string name", "float32[] cmd"],
    "interbotix_xs_msgs/msg/JointSingleCommand": ["string name", "float32 cmd"],
}


class MessageType:
    """Converts between a type's CDR bytes and objects whose attributes are its fields."""

    def __init__(self, name: str, store: Typestore) -> None:
        self.name = name
        self._store = store
        self._codec = store.get_msgdef(name)

    @property
    def definition(self) -> str:
        """The type and all that it uses, as rosbag2 stores it."""
        return self._store.generate_msgdef(self.name, ros_version=2)[0]

    def fields(self, name: str | None = None) -> dict[str, Any]:
        """The description of each field of this type, or of a type that it uses."""
        return dict(self._store.fielddefs[name or self.name][1])

    def decode(self, data: bytes) -> Any:
        # Typestore.deserialize_cdr refuses the spare bytes that rclpy's serialiser can append.
        codec = self._codec
        try:
            read = codec.deserialize_cdr_le if data[1] else codec.deserialize_cdr_be
            return read(data[4:], 0, codec.cls, self._store)[0]
        except (struct.error, SerdeError, ValueError, IndexError) as error:
            raise OtilError(f"its bytes are not a {self.name}") from error

    def encode(self, message: Any) -> bytes:
        return bytes(self._store.serialize_cdr(message, self.name))

    def blank(self, name: str | None = None) -> Any:
        """A message of zeros, of this type or of a type that it uses."""
        values = [self._zero(*field) for field in self.fields(name).values()]
        return self._store.types[name or self.name](*values)

    def _zero(self, kind: Nodetype, detail: Any) -> Any:
        if kind == Nodetype.NAME:
            return self.blank(detail)
        if kind == Nodetype.BASE:
            return "" if detail[0] == "string" else 0
        item, length = detail
        length = length if kind == Nodetype.ARRAY else 0
        if item[0] == Nodetype.NAME or item[1][0] == "string":
            return [self._zero(*item) for _ in range(length)]
        return np.zeros(length, "uint8" if item[1][0] in ("byte", "char") else item[1][0])


@cache
def message_type(name: str, definition: str = "", folders: tuple[str, ...] = ()) -> MessageType:
    """The type as `definition` has it; else `folders`, else the sourced ROS, else Jazzy."""
    store = get_typestore(Stores.EMPTY)
    try:
        types = dict(get_types_from_msg(definition, name)) if definition.strip() else {}
        _add_used(name, types, folders)
        store.register(types)
    except (TypesysError, OtilError) as error:
        if definition:  # Some recorders store definitions that are mangled.
            return message_type(name, "", folders)
        if isinstance(error, OtilError):
            raise
        raise OtilError(f"the definition of {name} cannot be read") from error
    return MessageType(name, store)


def _add_used(name: str, types: dict[str, Any], folders: tuple[str, ...]) -> None:
    if name not in types:
        types[name] = _look_up(name, folders)
    for _, (kind, detail) in types[name][1]:
        if kind in (Nodetype.ARRAY, Nodetype.SEQUENCE):
            kind, detail = detail[0]
        if kind == Nodetype.NAME:
            _add_used(detail, types, folders)


@cache
def _look_up(name: str, folders: tuple[str, ...]) -> Any:
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    for folder in (*folders, *(f"{prefix}/share" for prefix in prefixes)):
        if (path := Path(folder, f"{name}.msg")).is_file():
            return get_types_from_msg(path.read_text(encoding="utf-8"), name)[name]
    if name in _COMMON:
        return get_types_from_msg("\n".join(_COMMON[name]), name)[name]
    if name not in _standard().fielddefs:
        raise OtilError(
            f"no definition of {name}: check its spelling, source the workspace that has it, "
            f"or name a folder with {name}.msg under `definitions`"
        )
    return _standard().fielddefs[name]


@cache
def _standard() -> Typestore:
    return get_typestore(Stores.ROS2_JAZZY)


def set_time(time: Any, seconds: float) -> None:
    """Set a Time or Duration message."""
    time.sec, time.nanosec = divmod(round(seconds * 1e9), 10**9)


def seconds_of(time: Any) -> float:
    """A Time or Duration message, in seconds."""
    return float(time.sec + time.nanosec / 1e9)
