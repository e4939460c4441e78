"""What one number of a robot means."""

import re
from dataclasses import dataclass
from enum import Enum
from typing import Literal

GRIPPER_JOINT = re.compile("grip|finger|knuckle|jaw|claw", re.IGNORECASE)
"""The names of a gripper's joints: no message tells which they are."""


class Kind(Enum):
    POSITION = "position"
    """Of a joint, or of a point along an axis."""
    ANGLE = "angle"
    """A heading, or one number of a rotation vector."""
    ORIENTATION = "orientation"
    """One number of a rotated axis."""
    VELOCITY = "velocity"
    ACCELERATION = "acceleration"
    EFFORT = "effort"
    RANGE = "range"
    """The distance to the nearest thing in some direction."""
    KEYPOINT = "keypoint"
    """Where an object is in an image, or how large."""
    OTHER = "other"


@dataclass(frozen=True)
class Coordinate:
    """One reading, one number of the state, or one number of the command."""

    topic: str
    """Without a leading slash: the `key` of its entry in the robot file."""
    label: str
    """Its name within the topic, for people to read."""
    kind: Kind = Kind.OTHER
    unit: str = ""
    """Empty where the message does not tell, as for a joint, which may turn or slide."""
    joint: str | None = None
    field: str | None = None
    """The dotted path in the message; or a keypoint's `x`, `y` or `size`."""
    frame: str | None = None
    """The TF frame or the model's body that it is of."""
    axis: str | None = None
    """`x`, `y`, `z` or `yaw`; or like `x_axis.z`, for a rotated axis."""
    vector: str | None = None
    """Shared by the coordinates of a topic that are the axes of one point, turn or velocity."""
    wraps: bool = False
    """Whether the state has its cosine and sine in its place."""
    origin: "Coordinate | None" = None
    """In the state: the reading that `relative_to` subtracts."""
    form: Literal["cos", "sin"] | None = None
    """In the state: which half of an angle that wraps."""

    @property
    def name(self) -> str:
        name = f"{self.topic}:{self.label}" + (f" - {self.origin.name}" if self.origin else "")
        return f"{self.form}({name})" if self.form else name

    @property
    def is_rate(self) -> bool:
        """Whether it is a speed, and so zero at rest."""
        return self.kind is Kind.VELOCITY

    @property
    def is_angular(self) -> bool:
        return self.unit.startswith("rad")

    @property
    def is_pose(self) -> bool:
        """Whether it can show that something has moved."""
        return self.kind not in (Kind.VELOCITY, Kind.ACCELERATION, Kind.EFFORT, Kind.KEYPOINT)


def joint_coordinate(topic: str, joint: str, quantity: str) -> Coordinate:
    """`quantity` is position, velocity or effort."""
    return Coordinate(topic, f"{joint}.{quantity}", Kind(quantity), joint=joint)
