"""The robot file's `sim`."""

from pathlib import Path

from otil_ros.robot.scene_spec import SceneSpec
from otil_ros.robot.schema import Amounts, Factors, FiniteRange, Positive, RosName, Section


class RandomiseSpec(Section):
    mass: Factors = (1.0, 1.0)
    friction: Factors = (1.0, 1.0)
    gains: Factors = (1.0, 1.0)
    damping: Factors = (1.0, 1.0)
    joint_friction: Factors = (1.0, 1.0)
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
    scene: SceneSpec | None = None
    bodies: dict[RosName, str] = {}
    joints: dict[str, str] = {}
    wheels: WheelsSpec | None = None
    start: dict[str, FiniteRange] = {}
    randomise: RandomiseSpec = RandomiseSpec()
    fit: bool = True

    @property
    def path(self) -> Path:
        """The MJCF file. A name with no suffix is that of a built-in model."""
        from otil_ros.robot.file import PRESETS  # That module imports this one.

        return Path(self.model) if Path(self.model).suffix else PRESETS / f"{self.model}.xml"
