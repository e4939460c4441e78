"""What the topics of a bag, or of a running graph, could be used for."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal
from xml.etree import ElementTree

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.bags.topics import Bag
from otil_ros.errors import OtilError
from otil_ros.robot.messages import message_type

SAMPLES = 400
JOINT_STATE, TRAJECTORY = "sensor_msgs/msg/JointState", "trajectory_msgs/msg/JointTrajectory"
ARRAYS = ("std_msgs/msg/Float64MultiArray", "std_msgs/msg/Float32MultiArray")
_PLANE = ["position.x", "position.y", "orientation.yaw"]
_SPACE = ["position.x", "position.y", "position.z"]

# The fields of a state: for a base, and for anything else. Earlier types are preferred.
POSES = {
    "nav_msgs/msg/Odometry": [
        [*(f"pose.pose.{part}" for part in _PLANE), "twist.twist.linear.x", "twist.twist.angular.z"]
    ]
    * 2,
    "turtlesim/msg/Pose": [["x", "y", "theta"]] * 2,
    "turtlesim_msgs/msg/Pose": [["x", "y", "theta"]] * 2,
    "geometry_msgs/msg/Pose2D": [["x", "y", "theta"]] * 2,
    **{
        f"geometry_msgs/msg/{name}": [[prefix + part for part in each] for each in (_PLANE, _SPACE)]
        for name, prefix in (
            ("PoseStamped", "pose."),
            ("PoseWithCovarianceStamped", "pose.pose."),
            ("Pose", ""),
        )
    },
    "sensor_msgs/msg/Imu": [["orientation.yaw", "angular_velocity.z"]] * 2,
}
_TWIST = ["linear.x", "angular.z", "linear.y", "linear.z", "angular.x", "angular.y"]
# The fields of a command for a base. The first two are the usual ones.
DRIVES = {
    "geometry_msgs/msg/Twist": _TWIST,
    "geometry_msgs/msg/TwistStamped": [f"twist.{part}" for part in _TWIST],
    "ackermann_msgs/msg/AckermannDrive": ["speed", "steering_angle"],
    "ackermann_msgs/msg/AckermannDriveStamped": ["drive.speed", "drive.steering_angle"],
}
_COMMANDS = re.compile(r"cmd|command|target|setpoint|desired|teleop|reference|(_|/)(ctrl|goal)s?$")

Role = Literal["joints", "pose", "drive", "joint command"]


def _role(name: str, kind: str) -> Role | None:
    commands = bool(_COMMANDS.search(name.lower()))
    if "/otil/" in f"/{name}":
        return None
    if kind == TRAJECTORY or (commands and kind in (JOINT_STATE, *ARRAYS)):
        return "joint command"
    if kind in DRIVES:
        return "drive" if commands or "Stamped" not in kind or "ackermann" in kind else None
    if kind in POSES:
        return None if commands or re.search(r"goal|initialpose", name) else "pose"
    return "joints" if kind == JOINT_STATE else None


def is_candidate(name: str, kind: str) -> bool:
    return name.endswith("robot_description") or _role(name, kind) is not None


@dataclass
class Survey:
    bag: Bag
    obeyed: set[str] = field(default_factory=set)
    """In a running graph, the topics that have a subscriber."""
    joints: dict[str, list[str]] = field(default_factory=dict)
    """The joints of each command topic, where its controller has named them."""

    tracks: dict[tuple[str, str], dict[str, Floats]] = field(default_factory=dict)
    """Kept by `following.tracks`, for each topic and quantity."""

    def __post_init__(self) -> None:
        self._samples: dict[str, list[tuple[int, Any]]] = {}

    def without(self, names: set[str]) -> "Survey":
        topics = {name: topic for name, topic in self.bag.topics.items() if name not in names}
        rest = replace(self, bag=replace(self.bag, topics=topics))
        rest._samples = self._samples
        return rest

    def samples(self, name: str) -> list[tuple[int, Any]]:
        """Some of a topic's messages, with their times, from all through it."""
        if name not in self._samples:
            topic, found = self.bag.topics[name], self._samples.setdefault(name, [])
            count = len(topic.times)
            # Not evenly spaced: that could miss one of two publishers that take turns.
            picks = np.random.default_rng(0).choice(count, min(SAMPLES, count), replace=False)
            for at in sorted(picks.tolist()):
                with suppress(OtilError):
                    kind = message_type(topic.type, self.bag.definitions.get(topic.type, ""))
                    found.append((int(topic.times[at]), kind.decode(topic.fetch(at))))
        return self._samples[name]

    def candidates(self, role: Role) -> list[str]:
        """The topics that could play a role, likeliest first."""

        def rank(name: str) -> tuple[object, ...]:
            topic, last = self.bag.topics[name], name.rpartition("/")[2]
            is_usual = last in ("joint_states", "odom", "cmd_vel", "commands", "joint_trajectory")
            order = list(POSES).index(topic.type) if topic.type in POSES else 0
            is_unobeyed = role in ("drive", "joint command") and name not in self.obeyed
            order += bool(role == "joint command" and re.search("effort|torque|velocity", name))
            return is_unobeyed, order, not is_usual, name.count("/"), -len(topic.times), name

        least = 2 if role in ("joints", "pose") else 1
        names = [
            name
            for name, topic in self.bag.topics.items()
            if _role(name, topic.type) == role
            and (len(self.samples(name)) >= least or (least == 1 and name in self.obeyed))
        ]
        return sorted(names, key=rank)

    def rate(self, name: str) -> float:
        times = self.bag.topics[name].times
        return (len(times) - 1) * 1e9 / max(float(np.ptp(times)), 1)

    @cached_property
    def limits(self) -> dict[str, tuple[float, float]]:
        """The range of each joint in the robot's URDF, if that was published."""
        limits = {}
        for name, topic in self.bag.topics.items():
            if name.endswith("robot_description") and topic.type == "std_msgs/msg/String":
                for _, message in self.samples(name)[-1:]:
                    with suppress(ElementTree.ParseError, LookupError, ValueError):
                        for joint in ElementTree.fromstring(message.data).iterfind("joint"):
                            if joint.get("type") in ("revolute", "prismatic"):
                                ends = joint.findall("limit")[0].attrib
                                low, high = (float(ends.get(end, 0)) for end in ("lower", "upper"))
                                limits[joint.attrib["name"]] = low, high
        return {joint: ends for joint, ends in limits.items() if ends[0] < ends[1]}
