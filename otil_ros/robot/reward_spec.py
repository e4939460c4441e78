"""The robot file's `reward`."""

from typing import Annotated, Literal

from pydantic import (
    Field,
)

from otil_ros.robot.schema import NonNegative, Positive, Section


class RewardSpec(Section):
    alpha: Positive = 5.0
    beta: Positive | None = None
    match: Literal["nearest", "pooled"] = "nearest"
    min_scale: NonNegative = 0.01
    state_only: bool = False
    subsample: Annotated[int, Field(ge=1)] = 1
    standardise: bool = True
    capacity: bool = True
    order: bool = True
