"""The schema of the robot file. `docs/robot-file.md` describes each key."""

from itertools import combinations
from typing import Annotated

from pydantic import Field, ValidationInfo, field_validator, model_validator

from otil_ros.robot.entries import SCAN, TRAJECTORY, ActionSpec, StateSpec, TopicSpec
from otil_ros.robot.lerobot_spec import LeRobotSpec
from otil_ros.robot.reward_spec import RewardSpec
from otil_ros.robot.schema import Names, NonNegative, Numbers, Positive, RosName, RosNames, Section
from otil_ros.robot.shorthand import JOINT_STATE
from otil_ros.robot.sim_spec import SimSpec
from otil_ros.robot.success_spec import SuccessSpec

__all__ = ["MAX_STEPS", "SCAN", "TRAJECTORY", "ActionSpec", "Robot", "StateSpec", "TopicSpec"]

MAX_STEPS = 1_000_000
MAX_COMMANDS = 64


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
    action: Annotated[list[ActionSpec], Field(max_length=MAX_COMMANDS)] = []
    command_rate: Annotated[Positive, Field(le=1000)] = 100.0
    reward: RewardSpec = RewardSpec()
    reset: ResetSpec | None = None
    takeover: TakeoverSpec | None = None
    episodes: EpisodesSpec = EpisodesSpec()
    definitions: Names = []
    lerobot: LeRobotSpec | None = None
    sim: SimSpec | None = None
    success: SuccessSpec | None = None

    @field_validator("action")
    @classmethod
    def _fit_frames(cls, action: list[ActionSpec], info: ValidationInfo) -> list[ActionSpec]:
        """A pose that is measured by a frame moves that frame, within its reference."""
        fitted = []
        for spec in action:
            measured = _entry(info.data.get("state", []), spec.measured) if spec.measured else None
            if measured and measured.frame:
                if spec.frame_id.lstrip("/") not in ("", measured.reference):
                    raise ValueError(
                        f"{spec.topic} is in {spec.frame_id}, and {measured.frame} is measured in "
                        f"{measured.reference}: `frame_id` and `reference` must be the same"
                    )
                frames = {"frame_id": measured.reference, "tool": spec.tool or measured.frame}
                fitted.append(spec.model_copy(update=frames))
            else:
                fitted.append(spec)
        return fitted

    @model_validator(mode="after")
    def _is_consistent(self) -> "Robot":
        if not 0.5 < self.rate * self.horizon <= MAX_STEPS:
            raise ValueError(f"rate times horizon must give 1 to {MAX_STEPS:,} steps")
        for one, other in combinations(self.action, 2):
            if one.key == other.key:
                _require_apart(one, other)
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
        self._check_frames()
        return self

    def _check_frames(self) -> None:
        frames: dict[str, tuple[str | None, str | None]] = {}
        for spec in self.state:
            if frames.setdefault(spec.key, named := (spec.frame, spec.reference)) != named:
                raise ValueError(f"two different entries would both be named {spec.topic}")
            if spec.source and spec.source.type == JOINT_STATE and not self.sim:
                raise ValueError(f"the pose of {spec.frame} from joints needs `sim.model`")
            origin = _entry(self.state, spec.relative_to) if spec.relative_to else None
            if origin and origin.frame and spec.frame and origin.reference != spec.reference:
                raise ValueError(
                    f"`relative_to` needs one `reference`, and {spec.frame} has {spec.reference} "
                    f"where {origin.frame} has {origin.reference}"
                )

    def key_of(self, name: str) -> str:
        """The topic that `measured` or `relative_to` means: it gives a topic, or a `frame`."""
        entry = _entry(self.state, name)
        return entry.key if entry else name.lstrip("/")

    @property
    def steps(self) -> int:
        """T, the steps in an episode."""
        return round(self.rate * self.horizon)


def _entry(state: list[StateSpec], name: str) -> StateSpec | None:
    found = {spec.key: spec for spec in state if name.lstrip("/") in (spec.key, spec.frame)}
    if len(found) > 1:
        raise ValueError(f"{name} could be {' or '.join(found)}: give one of those names")
    return next(iter(found.values()), None)


def _require_apart(one: ActionSpec, other: ActionSpec) -> None:
    """Entries on one topic must not undo each other's commands."""
    if both := set(one.joints) & set(other.joints):
        raise ValueError(f"{min(both)!r} is listed twice on {one.topic}")
    is_named = any(
        isinstance(text, str) and other.fixed.get(field, text) != text
        for field, text in one.fixed.items()
    )
    if one.server or not (is_named or one.type == JOINT_STATE):
        raise ValueError(
            f"{one.key!r} is listed twice: entries may share a JointState, or a topic whose "
            "messages they tell apart by a text under `fixed`"
        )
