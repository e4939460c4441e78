"""The entries of the robot file's `state` and `action`."""

import math
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, FiniteFloat, field_validator, model_validator

from otil_ros.robot import rotations
from otil_ros.robot.schema import (
    FiniteRange,
    Names,
    NonNegative,
    Numbers,
    Positive,
    Positives,
    Range,
    RosName,
    Section,
)
from otil_ros.robot.shorthand import JOINT_STATE, TF, frame_entry, gripper_entry, gripper_type

TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"
SCAN = "sensor_msgs/msg/LaserScan"
_IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_KEYS_OF_TYPES = {
    **dict.fromkeys(("sectors", "span", "max_range"), (SCAN,)),
    **dict.fromkeys(("look_at", "backbone"), _IMAGES),
}
_KEYS_OF_MODES = {
    **dict.fromkeys(("max_speed", "max_lead", "measured"), ("position",)),
    **dict.fromkeys(
        ("max_acceleration", "max_linear_speed", "max_angular_speed"), ("position", "velocity")
    ),
    "stop": ("effort",),
}
_CARTESIAN_KEYS = ("max_linear_speed", "max_angular_speed", "orientation", "scale", "tool")


def _full_type(name: str) -> str:
    match = re.fullmatch(r"(\w+)/(?:msg/)?(\w+)", name)
    if not match:
        raise ValueError(f"{name!r} is not a message type, such as sensor_msgs/msg/JointState")
    return f"{match[1]}/msg/{match[2]}"


TypeName = Annotated[str, AfterValidator(_full_type)]


class TopicSpec(Section):
    topic: RosName
    type: TypeName
    joints: Names = []
    fields: Names = []
    size: Annotated[int, Field(gt=0, le=10_000)] | None = None
    weight: Annotated[float, Field(ge=1e-3, le=1e3)] = 1.0

    @property
    def key(self) -> str:
        """The topic's name, the same with or without a leading slash."""
        return self.topic.lstrip("/")


class Source(Section):
    """What a frame's pose is worked out from: TF, or joints and the model."""

    topic: RosName
    type: TypeName


class StateSpec(TopicSpec):
    angles: Names = []
    wraps: Names = []
    relative_to: str | None = None
    bounds: dict[str, Range] = {}
    max_age: Annotated[float, Field(gt=0)] | None = None
    frame: str | None = None
    reference: str | None = None
    source: Source | None = None
    """Set for an entry with `frame`, whose `topic` is then one that this package makes."""
    sectors: Annotated[int, Field(gt=0, le=3600)] | None = None
    span: FiniteRange | None = None
    max_range: Positive | None = None
    look_at: Annotated[list[tuple[NonNegative, NonNegative]], Field(max_length=3)] | None = None
    backbone: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, keys: Any) -> Any:
        is_short = isinstance(keys, dict) and keys.get("frame") and not keys.get("source")
        return frame_entry(keys) if is_short else keys

    @model_validator(mode="after")
    def _keys_fit_the_type(self) -> "StateSpec":
        if self.type == TF:
            raise ValueError(
                "TF carries many frames in no fixed order: pick one by `frame` and `reference`, "
                "as in {frame: cube, reference: base_link, fields: [position]}"
            )
        if strangers := set(self.wraps) - set(self.joints):
            raise ValueError(f"`wraps` has {min(strangers)}, which is not under `joints`")
        if self.reference and not self.frame:
            raise ValueError("`reference` needs `frame`")
        if self.source and self.source.type not in (TF, JOINT_STATE):
            raise ValueError(f"a `frame` comes from {TF} or {JOINT_STATE}, not {self.source.type}")
        if self.frame and (self.joints or self.size):
            raise ValueError("a `frame` takes `fields`, and no `joints` or `size`")
        for key, types in _KEYS_OF_TYPES.items():
            if getattr(self, key) is not None and self.type not in types:
                raise ValueError(f"`{key}` is for {' and '.join(types)}, not {self.type}")
        if (self.sectors or self.span) and (self.fields or self.size):
            raise ValueError("pick a scan's `sectors` or its `fields`, and not both")
        if self.span and not 0 < self.span[1] - self.span[0] <= math.tau + 0.01:
            raise ValueError(f"`span` is in radians, up to one turn, and {list(self.span)} is not")
        return self


class Server(Section):
    """A gripper's action."""

    name: RosName
    type: str


class ActionSpec(TopicSpec):
    mode: Literal["position", "velocity", "effort"]
    low: Numbers | None = None
    high: Numbers | None = None
    max_speed: Positives | None = None
    max_lead: Positives | None = None
    max_acceleration: Positives | None = None
    max_linear_speed: Positive | None = None
    max_angular_speed: Positive | None = None
    max_effort: Positive | None = None
    stop: Numbers | None = None
    timeout: Positive | None = None
    measured: str | None = None
    frame_id: str = ""
    tool: str | None = None
    orientation: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] | None = None
    scale: Positives | None = None
    fixed: dict[str, int | float | str] = {}
    server: Server | None = None
    """Set for a gripper's action, whose `topic` is then one on which we publish its goals."""
    blank: list[str] = []
    """The limits that the file names and leaves for the user to fill in. They prevent arming."""

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, keys: Any) -> Any:
        if not isinstance(keys, dict):
            return keys
        if keys.get("max_acceleration", ...) is None:
            keys = {"blank": ["max_acceleration"], **keys}
        return gripper_entry(keys) if gripper_type(keys.get("type")) else keys

    @field_validator("mode", mode="before")
    @classmethod
    def _any_case(cls, mode: Any) -> Any:
        return mode.lower() if isinstance(mode, str) else mode

    @model_validator(mode="after")
    def _keys_fit(self) -> "ActionSpec":
        if self.type == TRAJECTORY and self.mode != "position":
            raise ValueError(
                "a trajectory controller needs positions, and rejects a trajectory in mode "
                f"{self.mode}: use mode position, or a forward {self.mode} controller"
            )
        if self.mode == "effort" and self.stop is None:
            raise ValueError("effort has no safe stop of its own: give the efforts under `stop`")
        for key, modes in _KEYS_OF_MODES.items():
            if getattr(self, key) is not None and self.mode not in modes:
                raise ValueError(
                    f"`{key}` is for mode {' or '.join(modes)}, and this is mode {self.mode}"
                )
        if self.joints or self.size:
            self._refuse(_CARTESIAN_KEYS, "is for a command by `fields`, such as a twist or a pose")
        if self.type in (JOINT_STATE, TRAJECTORY) and self.fixed:
            raise ValueError(f"{self.type} has no fields that can be `fixed`")
        if self.orientation and abs(math.hypot(*self.orientation) - 1) > 0.02:
            raise ValueError("`orientation` must be a unit quaternion: x, y, z, w")
        if not self.server:
            self._refuse(("max_effort",), "is for a gripper's action")
        elif self.mode != "position" or len(self.joints) != 1:
            raise ValueError("a gripper's action takes one joint under `joints`, in mode position")
        else:
            limits = ("max_speed", "max_lead", "max_acceleration")
            self._refuse(limits, "cannot hold a gripper, which goes to each goal at its own speed")
        return self

    def _refuse(self, keys: tuple[str, ...], why: str) -> None:
        for key in keys:
            if getattr(self, key) is not None:
                raise ValueError(f"`{key}` {why}")

    @property
    def centre(self) -> rotations.Quaternion:
        """The orientation from which a commanded rotation is measured."""
        return rotations.unit(*self.orientation or rotations.IDENTITY)
