"""Which of a data set's numbers each of a robot's is, and in what units."""

from typing import get_args

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.demos.lerobot import units
from otil_ros.demos.lerobot.dataset import Column, DataSet
from otil_ros.demos.lerobot.names import find_cameras, find_columns, keys_of
from otil_ros.errors import OtilError
from otil_ros.robot.coordinate import Coordinate, Kind
from otil_ros.robot.layout import Layout
from otil_ros.robot.lerobot_spec import LeRobotSpec, Units

UNITS_KEY = "otil_units"  # In the features of a data set that we wrote.


def settings_of(layout: Layout) -> LeRobotSpec:
    spec = layout.robot.lerobot or LeRobotSpec()
    known = {key for each in layout.coordinates for key in keys_of(each)}
    known |= set(camera_topics(layout))
    for key in (*spec.names, *spec.convert):
        if key.lstrip("/") not in known:
            raise OtilError(
                f"`lerobot` names {key}, which is no joint, field or camera of the robot"
            )
    return spec


def camera_topics(layout: Layout) -> list[str]:
    return list(dict.fromkeys(c.topic for c in layout.coordinates if c.kind is Kind.KEYPOINT))


def given_conversion(coordinate: Coordinate, spec: LeRobotSpec) -> units.Conversion | None:
    for key in keys_of(coordinate):
        if key in spec.convert:
            scale, offset = spec.convert[key]
            is_motion = key == coordinate.joint and coordinate.kind is not Kind.POSITION
            if not (is_motion and coordinate.kind is Kind.EFFORT):
                return scale, 0.0 if is_motion else offset
    return None


class Mapping:
    """For each reading at `places`: ours = `scale` * the data set's column + `offset`."""

    def __init__(self, dataset: DataSet, layout: Layout) -> None:
        self.dataset, self.layout, self.notes = dataset, layout, list[str]()
        self._spec = spec = settings_of(layout)
        self.places = [at for at, c in enumerate(layout.coordinates) if c.kind is not Kind.KEYPOINT]
        self._coordinates = [layout.coordinates[at] for at in self.places]
        commands = layout.action_coordinates
        sensed = self._coordinates[: len(self.places) - len(commands)]
        order = [each.joint for each in commands]
        try:
            self.columns: list[Column] = [
                *find_columns(dataset, sensed, False, spec.names, order, self.notes),
                *find_columns(dataset, commands, True, spec.names, order, self.notes),
            ]
            self.cameras = find_cameras(dataset.cameras, camera_topics(layout), spec.names)
        except OtilError as error:
            raise OtilError(f"{dataset.root}: {error}") from error
        self._theirs = dataset.matrix(self.columns)
        try:
            self.scale, self.offset = np.array(self._conversions()).reshape(-1, 2).T
        except OtilError as error:
            raise OtilError(f"{dataset.root}: {error}") from error

    def readings(self, rows: slice) -> Floats:
        """The state's readings and then the command, for each frame. A camera's are zero."""
        theirs = self._theirs[rows]
        readings = np.zeros((len(theirs), len(self.layout.coordinates)))
        readings[:, self.places] = theirs * self.scale + self.offset
        return readings

    def _conversions(self) -> list[units.Conversion]:
        given = [given_conversion(each, self._spec) for each in self._coordinates]
        joints = {
            at: units.Joint.of(each, self.layout)
            for at, each in enumerate(self._coordinates)
            if each.joint and not given[at]
        }
        chosen = self._units(joints)
        return [
            joints[at].conversion(chosen[each.joint]) if at in joints else given[at] or units.SAME
            for at, each in enumerate(self._coordinates)
        ]

    def _units(self, joints: dict[int, units.Joint]) -> dict[str | None, Units]:
        """By joint: as we wrote them, or as the robot file says, or else as the positions show."""
        written = (self.dataset.features[self.columns[at].feature].get(UNITS_KEY) for at in joints)
        stated = next((each for each in written if each in get_args(Units)), self._spec.units)
        if stated:
            return {joint.coordinate.joint: stated for joint in joints.values()}
        positions = [
            (joint, self._theirs[:, at])
            for at, joint in joints.items()
            if joint.coordinate.kind is Kind.POSITION
        ]
        has_old_names = any((each.name or "").startswith("main_") for each in self.columns)
        arm = units.arm_units([pair for pair in positions if not pair[0].is_gripper], has_old_names)
        chosen = {joint.coordinate.joint: arm for joint in joints.values()}
        said = [f"its joints were read as {units.DESCRIPTIONS[arm]}"] if arm != "native" else []
        for name, joint in {j.coordinate.joint: j for j, _ in positions if j.is_gripper}.items():
            values = np.concatenate([v for j, v in positions if j.coordinate.joint == name])
            chosen[name] = units.gripper_units(joint, values, arm)
            if chosen[name] != "native":
                low, high = joint.limits or (0, 1)
                said.append(f"0 to 100 of {name} became {low:g} to {high:g}")
        if said:
            self.notes.append(", and ".join(said) + "; `lerobot.units` can say otherwise")
        return chosen
