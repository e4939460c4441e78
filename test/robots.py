"""Robot files and messages of grippers, frames and Cartesian commands."""

import numpy as np
from scipy.spatial.transform import Rotation
from support import ARM, JOINT_STATE

from otil_ros.robot.messages import message_type, set_time

POSE, TF = "geometry_msgs/msg/PoseStamped", "tf2_msgs/msg/TFMessage"
GRIPPER = {
    "topic": "gripper/gripper_cmd",
    "type": "control_msgs/action/GripperCommand",
    "joints": ["knuckle"],
    "low": 0,
    "high": 0.8,
    "max_effort": 40,
}
HANDED = ARM | {
    "state": [
        {"topic": "joint_states", "type": JOINT_STATE, "joints": ["shoulder", "elbow", "knuckle"]}
    ],
    "action": [*ARM["action"], GRIPPER],
}
DOWN = [1, 0, 0, 0]
CARTESIAN = {
    "name": "cartesian",
    "rate": 10,
    "horizon": 4,
    "state": [
        {"frame": "cube", "reference": "base", "fields": ["position"]},
        {"frame": "tool", "reference": "base", "relative_to": "cube"},
    ],
    "action": [
        {
            "topic": "target",
            "type": POSE,
            "fields": ["pose.position", "pose.orientation"],
            "orientation": DOWN,
            "mode": "position",
            "measured": "tool",
            "low": -1,
            "high": 1,
            "max_linear_speed": 0.1,
            "max_angular_speed": 0.5,
        }
    ],
}


def _fill(point, quaternion, place, turn):
    point.x, point.y, point.z = map(float, place)
    quaternion.x, quaternion.y, quaternion.z, quaternion.w = (
        (0, 0, 0, 1) if turn is None else turn.as_quat()
    )


def pose(place, turn=None):
    message = message_type(POSE).blank()
    _fill(message.pose.position, message.pose.orientation, place, turn)
    return message


def parts(message):
    """The position and the rotation of a PoseStamped."""
    p, q = message.pose.position, message.pose.orientation
    return np.array([p.x, p.y, p.z]), Rotation.from_quat([q.x, q.y, q.z, q.w])


def transforms(stamp, *links):
    """A TFMessage of (parent, child, translation, rotation)."""
    kind = message_type(TF)
    message = kind.blank()
    for parent, child, place, turn in links:
        message.transforms.append(link := kind.blank("geometry_msgs/msg/TransformStamped"))
        link.header.frame_id, link.child_frame_id = parent, child
        set_time(link.header.stamp, stamp)
        _fill(link.transform.translation, link.transform.rotation, place, turn)
    return message
