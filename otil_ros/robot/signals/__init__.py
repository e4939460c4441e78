"""Signals: the numbers that a robot file picks from one topic."""

from collections.abc import Callable

from rosbags.interfaces import Nodetype

from otil_ros.robot.messages import MessageType
from otil_ros.robot.shorthand import JOINT_STATE
from otil_ros.robot.signals.array import Array
from otil_ros.robot.signals.base import Signal
from otil_ros.robot.signals.camera import IMAGE_TYPES, Camera
from otil_ros.robot.signals.fields import Fields, SingleJoint
from otil_ros.robot.signals.joints import JointState, JointTrajectory
from otil_ros.robot.signals.scan import scan_signal
from otil_ros.robot.signals.shared import SharedJointState
from otil_ros.robot.spec import SCAN, TRAJECTORY, ActionSpec, Robot, TopicSpec

_BY_TYPE: dict[str, Callable[[TopicSpec, MessageType], Signal]] = {
    **dict.fromkeys(IMAGE_TYPES, Camera),
    JOINT_STATE: JointState,
    TRAJECTORY: JointTrajectory,
    SCAN: scan_signal,
}


def make_signal(spec: TopicSpec, kind: MessageType, robot: Robot) -> Signal:
    if isinstance(spec, ActionSpec) and spec.type == JOINT_STATE:
        sharing = [each for each in robot.action if each.key == spec.key]
        if len(sharing) > 1:
            return SharedJointState(spec, kind, [name for each in sharing for name in each.joints])
    if spec.type in _BY_TYPE:
        return _BY_TYPE[spec.type](spec, kind)
    if len(spec.joints) == 1 and _is_number(kind, spec.fields[0] if spec.fields else "data"):
        return SingleJoint(spec, kind)
    return Array(spec, kind) if spec.joints or spec.size else Fields(spec, kind)


def _is_number(kind: MessageType, field: str) -> bool:
    return bool(kind.fields().get(field, [None])[0] == Nodetype.BASE)


def as_measured(state: Signal, commands: list[Signal], robot: Robot) -> Signal:
    """A state's signal that gives its orientation as the command that it measures does."""
    for spec, command in zip(robot.action, commands, strict=True):
        is_turned = isinstance(command, Fields) and isinstance(state, Fields) and command.turns
        if is_turned and spec.measured and state.spec.key == robot.key_of(spec.measured):
            return Fields(state.spec, state.kind, spec.centre)
    return state
