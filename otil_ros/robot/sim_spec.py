"""The robot file's `sim`."""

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
    task: str | None = None
    bodies: dict[RosName, str] = {}
    wheels: WheelsSpec | None = None
    start: dict[str, FiniteRange] = {}
    randomise: RandomiseSpec = RandomiseSpec()
