"""A robot's numbers as a person would plot them: angles as angles, each with its unit."""

from dataclasses import dataclass, replace

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.demos.load import Demos
from otil_ros.robot.coordinate import Coordinate, Kind
from otil_ros.robot.signals.camera import PARTS
from otil_ros.vision.binding import columns

# A message does not say whether a joint turns or slides.
_JOINT_UNITS = {Kind.POSITION: "rad or m", Kind.VELOCITY: "rad/s or m/s", Kind.EFFORT: "N m or N"}


@dataclass(frozen=True)
class Quantity:
    title: str
    unit: str
    column: int
    """Among a step's state and then its command."""
    is_angle: bool = False
    """Whether `column` is its cosine, and the next its sine."""
    command: int | None = None
    """The column of the position command that it follows."""
    coordinate: Coordinate | None = None

    @property
    def heading(self) -> str:
        return self.title.replace("\n", ": ") + f" ({self.unit})" * bool(self.unit)

    def of(self, atoms: Floats) -> Floats:
        values = atoms[..., self.column]
        return np.arctan2(atoms[..., self.column + 1], values) if self.is_angle else values


def quantities(demos: Demos) -> list[Quantity]:
    """The state's, and then the commands that no position in it follows."""
    if not (layout := demos.layout):
        names = [name for each in demos.names for name in each]
        return [Quantity(name, "", at) for at, name in enumerate(names)]
    width, commands = demos.widths
    followed = {int(layout.measured[at]): width + at for at in range(commands)}
    found = []
    for at, each in enumerate(layout.state_coordinates):
        if each.kind is Kind.KEYPOINT:
            if not any(episode.states[:, at].any() for episode in demos.episodes):
                continue
            number, part = divmod(at - int(columns(layout, each.topic)[0]), len(PARTS))
            found.append(_quantity(replace(each, vector=str(number), axis=PARTS[part]), at))
        elif each.form != "sin":
            command = None if each.origin else followed.get(int(layout.sources[at]))
            found.append(replace(_quantity(each, at), command=command))
    shown = {each.command for each in found}
    rest = enumerate(layout.action_coordinates[:commands], width)
    return found + [_quantity(each, at, " (command)") for at, each in rest if at not in shown]


def _quantity(coordinate: Coordinate, column: int, suffix: str = "") -> Quantity:
    origin = f", from {coordinate.origin.topic}" if coordinate.origin else ""
    unit = coordinate.unit or (_JOINT_UNITS.get(coordinate.kind, "") if coordinate.joint else "")
    is_angle = coordinate.form == "cos"
    title = f"{coordinate.topic}{origin}{suffix}\n{coordinate.label}"
    return Quantity(title, "rad" if is_angle else unit, column, is_angle, coordinate=coordinate)
