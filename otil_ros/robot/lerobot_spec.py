"""The robot file's `lerobot` section. It is needed only where a data set leaves room for doubt."""

from typing import Annotated, Literal

from pydantic import AfterValidator, FiniteFloat

from otil_ros.robot.schema import Section

Units = Literal["native", "degrees", "range", "old_degrees"]


def _invertible(pair: tuple[float, float]) -> tuple[float, float]:
    if not pair[0]:
        raise ValueError("the scale in [scale, offset] must not be 0")
    return pair


class LeRobotSpec(Section):
    units: Units | None = None
    names: dict[str, str] = {}
    """Our joint, field or camera topic, and the data set's name for it."""
    convert: dict[str, Annotated[tuple[FiniteFloat, FiniteFloat], AfterValidator(_invertible)]] = {}
    """Our joint or field, and its [scale, offset]: ours = scale * theirs + offset."""
    dataset: str | None = None
    """The data set that a LeRobot policy was trained on, if it has moved since."""
