"""Which readings show what a controller does with its commands."""

from dataclasses import dataclass

import numpy as np

from otil_ros.arrays import Floats, Indices, Mask
from otil_ros.control.limits import Limits
from otil_ros.robot.coordinate import Coordinate, Kind
from otil_ros.robot.layout import Layout
from otil_ros.robot.spec import ActionSpec

_ODOMETRY = "nav_msgs/msg/Odometry"
_POSES = (Kind.POSITION, Kind.ANGLE, Kind.ORIENTATION)


@dataclass(frozen=True)
class Feedback:
    """For one entry of `action`, in mode position or velocity."""

    topic: str
    is_position: bool
    commands: Indices
    """The coordinates of the command whose effect can be seen."""
    speeds: Floats
    """The fastest that each of those may be."""
    leads: Floats
    """How far each may be from its reading, in mode position; else 0."""
    readings: Indices
    """Where it is seen. In mode position, there is one for each of `commands`."""
    fastest: Floats
    """How fast the commands can move each reading; infinite if the robot file does not tell."""
    keys: frozenset[str]
    """The topics of `readings`."""


def feedback_of(layout: Layout) -> list[Feedback]:
    """An effort has none, nor has a gripper's goal: they promise no motion."""
    limits, found = Limits.of(layout), []
    for spec, channel in zip(layout.robot.action, layout.action, strict=True):
        commands = channel.places - layout.sensed
        if spec.mode == "position" and not layout.is_goal[commands].any():
            speeds, readings = limits.speed[commands], layout.measured[commands]
            keys = frozenset(layout.coordinates[place].topic for place in readings)
            leads = limits.lead[commands]
            found.append(
                Feedback(spec.topic, True, commands, speeds, leads, readings, speeds, keys)
            )
        elif spec.mode == "velocity":
            found.append(_of_velocity(layout, spec, commands))
    return [each for each in found if len(each.commands) and len(each.readings)]


def _of_velocity(layout: Layout, spec: ActionSpec, commands: Indices) -> Feedback:
    speeds = np.maximum(np.abs(layout.low), np.abs(layout.high))
    readings = np.flatnonzero(_moved_by(layout, spec))
    seen = [layout.coordinates[place] for place in readings]
    asked = {at: layout.action_coordinates[at] for at in commands.tolist()}
    asked = {at: each for at, each in asked.items() if each.is_rate}

    def fastest(reading: Coordinate) -> float:
        drivers = [at for at, each in asked.items() if _drives(each, reading)]
        return float(np.linalg.norm(speeds[drivers])) or np.inf

    def shows(command: Coordinate, reading: Coordinate) -> bool:
        return _drives(command, reading) or bool(command.joint) != bool(reading.joint)

    shown = [at for at, each in asked.items() if any(shows(each, reading) for reading in seen)]
    reach = np.array([fastest(reading) for reading in seen])
    places, keys = np.array(shown, np.intp), frozenset(reading.topic for reading in seen)
    return Feedback(
        spec.topic, False, places, speeds[places], np.zeros(len(places)), readings, reach, keys
    )


def _drives(command: Coordinate, reading: Coordinate) -> bool:
    if command.joint or reading.joint:
        return command.joint == reading.joint
    return command.is_angular == (reading.is_angular or reading.kind is Kind.ORIENTATION)


def _moved_by(layout: Layout, spec: ActionSpec) -> Mask:
    """The readings of the part that a velocity moves: its poses, or else its speeds."""
    robot, sensed = layout.robot, layout.coordinates[: layout.sensed]
    streams = {each.key for each in robot.state if each.max_age != np.inf}
    odometry = {each.key for each in robot.state if each.type == _ODOMETRY}
    bounded = {each.key for each in robot.state if each.bounds}
    twists = [each for each in robot.action if each.mode == "velocity" and not each.joints]
    is_base = not spec.tool and len(twists) <= 1
    for part in (
        [each.joint in spec.joints for each in sensed],
        [is_base and each.topic in odometry for each in sensed],
        [
            bool(each.joint) or each.topic in odometry or each.frame == (spec.tool or "")
            for each in sensed
        ],
        [each.topic in bounded for each in sensed],
        [True] * len(sensed),
    ):
        for kinds in (_POSES, (Kind.VELOCITY,)):
            usable = [each.kind in kinds and each.topic in streams for each in sensed]
            if (found := np.logical_and(part, usable)).any():
                return found
    return found
