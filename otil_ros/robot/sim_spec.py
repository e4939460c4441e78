"""The robot file's `sim`."""

from typing import Literal

from otil_ros.robot.schema import Amounts, Factors, FiniteRange, Positive, RosName, Section


class RandomiseSpec(Section):
    mass: Factors = (1.0, 1.0)
    friction: Factors = (1.0, 1.0)
    gains: Factors = (1.0, 1.0)
    delay: Amounts = (0.0, 0.0)
    noise: Amounts = (0.0, 0.0)
    shuffle_joints: bool = False


class WheelsSpec(Section):
    left: str
    right: str
    radius: Positive
    separation: Positive


class SimSpec(Section):
    model: str
    task: Literal["dock", "push"] | None = None
    bodies: dict[RosName, str] = {}
    wheels: WheelsSpec | None = None
    start: dict[str, FiniteRange] = {}
    randomise: RandomiseSpec = RandomiseSpec()
