"""The robot file's `sim.scene`: what stands around the robot. Lengths are whole, in metres."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, FiniteFloat, model_validator

from otil_ros.robot.schema import Section, distinct

MAX_THINGS = 100


def _cubed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value] * 3


Name = Annotated[str, Field(pattern=r"^[\w/-]+$")]
Length = Annotated[FiniteFloat, Field(ge=1e-3, le=100)]
Offset = Annotated[FiniteFloat, Field(ge=-100, le=100)]
Point = tuple[Offset, Offset, Offset]
Place = Annotated[list[Offset], Field(min_length=2, max_length=3)]
Share = Annotated[float, Field(ge=0, le=1)]
Colour = (
    Literal["red", "green", "blue", "yellow", "white", "grey", "black"] | tuple[Share, Share, Share]
)


class TableSpec(Section):
    height: Offset = 0.0
    size: tuple[Length, Length] | None = None
    at: tuple[Offset, Offset] = (0.0, 0.0)


class FixtureSpec(Section):
    at: Place
    yaw: FiniteFloat = 0.0
    box: Annotated[tuple[Length, Length, Length], BeforeValidator(_cubed)] | None = None
    cylinder: tuple[Length, Length] | None = None
    sphere: Length | None = None
    friction: Annotated[float, Field(gt=0, le=10)] | None = None
    colour: Colour = "grey"

    @model_validator(mode="after")
    def _has_one_shape(self) -> "FixtureSpec":
        if [self.box, self.cylinder, self.sphere].count(None) != 2:
            raise ValueError("give one of `box`, `cylinder` and `sphere`")
        return self


class ObjectSpec(FixtureSpec):
    mass: Annotated[float, Field(ge=1e-4, le=1000)] | None = None
    colour: Colour = "red"


class GoalSpec(Section):
    at: Place
    radius: Length = 0.03
    colour: Colour = "green"


class ViewSpec(Section):
    at: Point
    towards: Point
    fovy: Annotated[float, Field(gt=0, lt=180)] = 45.0

    @model_validator(mode="after")
    def _looks_somewhere(self) -> "ViewSpec":
        if self.at == self.towards:
            raise ValueError("`towards` must differ from `at`")
        return self


class SceneSpec(Section):
    table: TableSpec | None = None
    objects: dict[Name, ObjectSpec] = {}
    fixtures: dict[Name, FixtureSpec] = {}
    goals: dict[Name, GoalSpec] = {}
    cameras: Annotated[dict[Name, ViewSpec], Field(max_length=MAX_THINGS)] = {}

    @model_validator(mode="after")
    def _is_consistent(self) -> "SceneSpec":
        if len(self.names) > MAX_THINGS:
            raise ValueError(f"a scene is limited to {MAX_THINGS} things, not {len(self.names)}")
        distinct(self.names)
        return self

    @property
    def names(self) -> list[str]:
        """The bodies that the scene adds."""
        return [*["table"] * bool(self.table), *self.objects, *self.fixtures, *self.goals]
