"""The robot file's `sim`."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from otil_ros.robot.scene_spec import SceneSpec
from otil_ros.robot.schema import Amounts, Factors, FiniteRange, Positive, RosName, Section

Pixels = Annotated[int, Field(ge=16, le=4096)]


def _fixed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value, value)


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


class CameraSpec(Section):
    name: str
    size: tuple[Pixels, Pixels] = (320, 240)
    rate: Annotated[Positive, Field(le=1000)] = 25.0
    delay: Annotated[float, Field(ge=0, le=1)] = 0.0

    @model_validator(mode="before")
    @classmethod
    def _may_be_a_name(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str) else data


class SimSpec(Section):
    model: str
    task: str | None = None
    scene: SceneSpec | None = None
    bodies: dict[RosName, str] = {}
    joints: dict[str, str] = {}
    frames: dict[str, str] = {}
    cameras: dict[RosName, CameraSpec] = {}
    wheels: WheelsSpec | None = None
    start: dict[str, Annotated[FiniteRange, BeforeValidator(_fixed)]] = {}
    randomise: RandomiseSpec = RandomiseSpec()
    fit: bool = True

    @property
    def path(self) -> Path:
        """The MJCF file. A name with no suffix is that of a built-in model."""
        from otil_ros.robot.file import PRESETS  # That module imports this one.

        return Path(self.model) if Path(self.model).suffix else PRESETS / f"{self.model}.xml"
