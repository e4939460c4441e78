"""Signals: the numbers that a robot file picks from one topic."""

from otil_ros.robot.messages import MessageType
from otil_ros.robot.signals.array import Array
from otil_ros.robot.signals.base import Signal
from otil_ros.robot.signals.camera import IMAGE_TYPES, Camera
from otil_ros.robot.signals.fields import Fields
from otil_ros.robot.signals.joints import JointState, JointTrajectory
from otil_ros.robot.spec import TopicSpec

_BY_TYPE: dict[str, type[Signal]] = {
    **dict.fromkeys(IMAGE_TYPES, Camera),
    "sensor_msgs/msg/JointState": JointState,
    "trajectory_msgs/msg/JointTrajectory": JointTrajectory,
}


def make_signal(spec: TopicSpec, kind: MessageType) -> Signal:
    if spec.type in _BY_TYPE:
        return _BY_TYPE[spec.type](spec, kind)
    return Array(spec, kind) if spec.joints or spec.size else Fields(spec, kind)
