"""The kinds of value that the robot file's sections are made of."""

import re
from collections import Counter
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    model_validator,
)


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _paired(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value, value]


def distinct(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        raise ValueError(f"{Counter(names).most_common(1)[0][0]!r} is listed twice")
    return names


def _ascending(pair: tuple[float, float]) -> tuple[float, float]:
    if not pair[0] <= pair[1]:
        raise ValueError(f"{list(pair)} is not [lowest, highest]")
    return pair


def _ros_name(name: str) -> str:
    if not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII):
        raise ValueError(f"{name!r} is not a ROS name, such as /joint_states")
    return name


Positive = Annotated[FiniteFloat, Field(gt=0)]
NonNegative = Annotated[FiniteFloat, Field(ge=0)]
Names = Annotated[list[str], BeforeValidator(_listed), AfterValidator(distinct)]
Numbers = Annotated[list[FiniteFloat], BeforeValidator(_listed)]
Positives = Annotated[list[Positive], BeforeValidator(_listed)]
Range = Annotated[tuple[float, float], AfterValidator(_ascending)]
FiniteRange = Annotated[tuple[FiniteFloat, FiniteFloat], AfterValidator(_ascending)]
RosName = Annotated[str, AfterValidator(_ros_name)]
RosNames = Annotated[list[RosName], BeforeValidator(_listed), AfterValidator(distinct)]
Factors = Annotated[tuple[Positive, Positive], BeforeValidator(_paired), AfterValidator(_ascending)]
Amounts = Annotated[
    tuple[NonNegative, NonNegative], BeforeValidator(_paired), AfterValidator(_ascending)
]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, ser_json_inf_nan="constants"
    )

    @model_validator(mode="before")
    @classmethod
    def _empty_keys_are_absent(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if value is not None}
        return data
