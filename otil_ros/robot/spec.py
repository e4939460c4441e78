"""The schema of the robot file. `docs/robot-file.md` describes each key."""

import re
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    FiniteFloat,
    field_validator,
    model_validator,
)

from otil_ros.robot.reward_spec import RewardSpec
from otil_ros.robot.schema import (
    Names,
    NonNegative,
    Numbers,
    Positive,
    Positives,
    Range,
    RosName,
    RosNames,
    Section,
    distinct,
)
from otil_ros.robot.sim_spec import SimSpec
from otil_ros.robot.success_spec import SuccessSpec

MAX_STEPS = 1_000_000
TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"


class TopicSpec(Section):
    topic: RosName
    type: str
    joints: Names = []
    fields: Names = []
    size: Annotated[int, Field(gt=0, le=10_000)] | None = None
    weight: Annotated[float, Field(ge=1e-3, le=1e3)] = 1.0

    @field_validator("type")
    @classmethod
    def _full_type(cls, name: str) -> str:
        match = re.fullmatch(r"(\w+)/(?:msg/)?(\w+)", name)
        if not match:
            raise ValueError(f"{name!r} is not a message type, such as sensor_msgs/msg/JointState")
        return f"{match[1]}/msg/{match[2]}"

    @property
    def key(self) -> str:
        """The topic's name, the same with or without a leading slash."""
        return self.topic.lstrip("/")


class StateSpec(TopicSpec):
    angles: Names = []
    relative_to: RosName | None = None
    bounds: dict[str, Range] = {}
    max_age: Annotated[float, Field(gt=0)] | None = None
    look_at: Annotated[list[tuple[NonNegative, NonNegative]], Field(max_length=3)] | None = None
    backbone: str | None = None


class ActionSpec(TopicSpec):
    mode: Literal["position", "velocity", "effort"]
    low: Numbers | None = None
    high: Numbers | None = None
    max_speed: Positives | None = None
    max_lead: Positives | None = None
    max_acceleration: Positives | None = None
    stop: Numbers | None = None
    timeout: Positive | None = None
    measured: RosName | None = None
    frame_id: str = ""
    fixed: dict[str, FiniteFloat] = {}

    @field_validator("mode", mode="before")
    @classmethod
    def _any_case(cls, mode: Any) -> Any:
        return mode.lower() if isinstance(mode, str) else mode

    @model_validator(mode="after")
    def _keys_fit_the_mode(self) -> "ActionSpec":
        if self.mode == "effort" and self.stop is None:
            raise ValueError("effort has no safe stop of its own: give the efforts under `stop`")
        modes = {
            "max_speed": "position",
            "max_lead": "position",
            "measured": "position",
            "stop": "effort",
        }
        for key, mode in modes.items():
            if getattr(self, key) is not None and self.mode != mode:
                raise ValueError(f"`{key}` is for mode {mode}, and this is mode {self.mode}")
        if self.mode == "effort" and self.max_acceleration is not None:
            raise ValueError("`max_acceleration` is for modes position and velocity, not effort")
        if self.type == TRAJECTORY and self.mode != "position":
            raise ValueError(
                f"a trajectory controller needs positions, and rejects a trajectory in mode "
                f"{self.mode}: use mode position, or a forward {self.mode} controller"
            )
        return self


class ResetSpec(Section):
    home: Numbers | None = None
    pace: Annotated[Positive, Field(le=1)] = 0.5
    service: RosName | None = None
    operator: bool = False
    settle: NonNegative = 0.5
    timeout: Positive = 30.0

    @model_validator(mode="after")
    def _does_something(self) -> "ResetSpec":
        if not (self.home or self.service or self.operator):
            raise ValueError("give `home`, `service` or `operator: true`")
        return self


class TakeoverSpec(Section):
    topic: RosNames
    release: Positive = 0.3


class EpisodesSpec(Section):
    marker: RosName | None = None
    rest: Positive | None = None


class Robot(Section):
    version: Annotated[int, Field(ge=1, le=1)] = 1
    name: str
    rate: Annotated[Positive, Field(le=1000)]
    horizon: Positive
    state: Annotated[list[StateSpec], Field(min_length=1)]
    action: list[ActionSpec] = []
    command_rate: Annotated[Positive, Field(le=1000)] = 100.0
    reward: RewardSpec = RewardSpec()
    reset: ResetSpec | None = None
    takeover: TakeoverSpec | None = None
    episodes: EpisodesSpec = EpisodesSpec()
    definitions: Names = []
    sim: SimSpec | None = None
    success: SuccessSpec | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> "Robot":
        if not 0.5 < self.rate * self.horizon <= MAX_STEPS:
            raise ValueError(f"rate times horizon must give 1 to {MAX_STEPS:,} steps")
        distinct([action.key for action in self.action])
        if self.takeover:
            if len(self.takeover.topic) != len(self.action):
                raise ValueError("takeover.topic must name one topic for each entry of `action`")
            taken = {spec.key for spec in (*self.state, *self.action)}
            if taken & {topic.lstrip("/") for topic in self.takeover.topic}:
                raise ValueError("takeover.topic must differ from the robot's own topics")
        types: dict[str, str] = {}
        for spec in (*self.state, *self.action):
            if types.setdefault(spec.key, spec.type) != spec.type:
                raise ValueError(f"{spec.topic} is given as both {types[spec.key]} and {spec.type}")
        return self

    @property
    def steps(self) -> int:
        """T, the steps in an episode."""
        return round(self.rate * self.horizon)
