"""The robot file's `success`: how to tell, in simulation, that the task is done."""

from typing import Annotated

from pydantic import Field, FiniteFloat, model_validator

from otil_ros.robot.schema import Names, Positive, Range, Section

Others = Annotated[Names, Field(min_length=1)]


class NearSpec(Section):
    to: Annotated[list[FiniteFloat], Field(min_length=2, max_length=3)] | str
    within: Positive


class SuccessSpec(Section):
    """Everything here must hold. Names are those of the simulator's model."""

    bounds: dict[str, Range] = {}
    near: dict[str, NearSpec] = {}
    touching: dict[str, Others] = {}
    apart: dict[str, Others] = {}
    once: dict[str, Range] = {}
    avoid: dict[str, Others] = {}

    @model_validator(mode="after")
    def _asks_something(self) -> "SuccessSpec":
        if not any(self.model_dump().values()):
            raise ValueError(f"give one or more of {', '.join(type(self).model_fields)}")
        return self
