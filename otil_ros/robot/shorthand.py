"""Entries that have no topic of their own get one, so that all else treats them as topics.

A frame's pose becomes a PoseStamped, and a gripper's goals become a JointState.
"""

import re
from typing import Any

JOINT_STATE = "sensor_msgs/msg/JointState"
POSE = "geometry_msgs/msg/PoseStamped"
TF = "tf2_msgs/msg/TFMessage"
GRIPPER = "control_msgs/action/GripperCommand"
PARALLEL_GRIPPER = "control_msgs/action/ParallelGripperCommand"
GOAL_TOPIC = "otil_goal"


def frame_entry(keys: dict[str, Any]) -> dict[str, Any]:
    """The state entry for `frame`. What the file gave as its topic becomes its `source`."""
    source = {"topic": keys.get("topic") or "/tf", "type": keys.get("type") or TF}
    is_modelled = str(source["type"]).endswith("JointState")
    reference = keys.get("reference") or ("world" if is_modelled else None)
    if reference is None:
        raise ValueError("`frame` needs `reference`: the frame that its pose is measured in")
    frame, reference = (str(name).lstrip("/") for name in (keys["frame"], reference))
    if frame == reference:
        raise ValueError(f"`frame` and `reference` are both {frame}")
    parts = [str(source["topic"]).lstrip("/"), _token(reference), _token(frame)]
    picks = {key: _in_pose(keys[key]) for key in ("fields", "angles", "bounds") if keys.get(key)}
    return {
        **keys,
        "fields": ["pose.position", "pose.orientation"],
        **picks,
        "topic": "/".join(parts),
        "type": POSE,
        "source": source,
        "frame": frame,
        "reference": reference,
    }


def _token(frame: str) -> str:
    """A frame may have any name, and a topic may not."""
    return re.sub(r"^(?=\d)|\W", "_", frame, flags=re.ASCII)


def _in_pose(fields: Any) -> Any:
    if isinstance(fields, dict):
        return {_in_pose(field): value for field, value in fields.items()}
    if isinstance(fields, list):
        return [_in_pose(field) if isinstance(field, str) else field for field in fields]
    return fields if str(fields).partition(".")[0] == "pose" else f"pose.{fields}"


def gripper_type(name: Any) -> str | None:
    """The whole name of a gripper's action type, if `name` is one."""
    whole = re.sub(r"^control_msgs/(?=\w+$)", "control_msgs/action/", str(name))
    return whole if whole in (GRIPPER, PARALLEL_GRIPPER) else None


def gripper_entry(keys: dict[str, Any]) -> dict[str, Any]:
    """The action entry for a gripper. What the file gave as its topic becomes its `server`."""
    if not keys.get("topic"):
        raise ValueError("give the action's name under `topic`")
    return {"mode": "position", **keys} | {
        "topic": f"{keys['topic']}/{GOAL_TOPIC}",
        "type": JOINT_STATE,
        "server": {"name": keys["topic"], "type": gripper_type(keys["type"])},
    }
