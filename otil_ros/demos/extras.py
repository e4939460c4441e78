"""Drafts the entries for lidars, frames, grippers and Cartesian commands."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

from otil_ros.demos.survey import Survey
from otil_ros.errors import OtilError
from otil_ros.robot import rotations
from otil_ros.robot.coordinate import GRIPPER_JOINT
from otil_ros.robot.shorthand import GOAL_TOPIC, PARALLEL_GRIPPER, POSE, TF, gripper_type
from otil_ros.robot.spec import SCAN

_TWIST = "geometry_msgs/msg/TwistStamped"
_CARTESIAN = re.compile(
    r"servo|cartesian|delta_twist|target_frame|pose_target|(target|equilibrium)_pose"
)
_TOOLS = [r"(^|_)tcp$", r"(^|_)tool$", r"(^|_)tool0$", r"(^|_)(ee|eef|end_effector)(_link)?$"]
_ROBOTS_OWN = re.compile(r"link|wheel|caster|base|odom|map|finger|knuckle|jaw|camera|laser")
_ARMING = "The robot cannot be armed until you set these:"


@dataclass
class Suggestion:
    keys: dict[str, Any]
    comments: list[str] = field(default_factory=list)
    chosen: bool = True
    """Else it is only offered."""
    topics: list[str] = field(default_factory=list)
    """Those of the survey that it accounts for."""


def is_extra(name: str, kind: str) -> bool:
    """Whether a topic is drafted here, and by no other rule."""
    is_cartesian = kind in (_TWIST, POSE) and _CARTESIAN.search(name) and "current" not in name
    return bool(kind in (SCAN, TF) or name.endswith(f"/{GOAL_TOPIC}") or is_cartesian)


def suggestions(survey: Survey, joints: list[str]) -> tuple[list[Suggestion], list[Suggestion]]:
    """Entries for `state`, and for `action`. `joints` are those that the draft senses."""
    frames = _Frames(survey)
    commands = [
        _cartesian(survey, name, frames)
        for name, topic in survey.bag.topics.items()
        if topic.type in (_TWIST, POSE) and is_extra(name, topic.type)
        if survey.samples(name) or name in survey.obeyed
    ]
    commands.sort(
        key=lambda each: (-len(survey.samples(each.topics[0])), each.keys["type"] == POSE)
    )
    for other in commands[1:]:
        other.chosen = False
    state = [*_scans(survey), *frames.entries(has_tool=bool(commands))]
    return state, commands + _grippers(survey, joints)


def _scans(survey: Survey) -> list[Suggestion]:
    names = [
        n for n, topic in survey.bag.topics.items() if topic.type == SCAN and survey.samples(n)
    ]
    found = []
    for at, name in enumerate(sorted(names, key=len)):
        scan = survey.samples(name)[0][1]
        keys: dict[str, Any] = {"topic": name, "type": SCAN, "sectors": 24}
        first, last = sorted((round(scan.angle_min, 3), round(scan.angle_max, 3)))
        if 0 < last - first < 6:
            keys["span"] = [first, last]
        keys["max_range"] = min(round(scan.range_max, 2), 5.0) if scan.range_max > 0 else 5.0
        found.append(Suggestion(keys, ["Nothing reads further than `max_range`."], not at, [name]))
    return found


class _Frames:
    """The tool among the frames of TF, and the objects: those that are not the robot's own."""

    def __init__(self, survey: Survey) -> None:
        topics = survey.bag.topics
        self._topics = sorted((name for name in topics if topics[name].type == TF), key=len)
        self._parents: dict[str, str] = {}
        moving = set()
        for name in self._topics:
            for _, message in survey.samples(name):
                for link in message.transforms:
                    child = link.child_frame_id.lstrip("/")
                    self._parents[child] = link.header.frame_id.lstrip("/")
                    moving |= set() if name.endswith("_static") else {child}
        tools = (name for sign in _TOOLS for name in sorted(self._parents) if re.search(sign, name))
        self.tool = next(tools, None)
        own = {*_urdf_links(survey), *self._above(self.tool or "")}
        self._objects = [name for name in sorted(moving - own) if not _ROBOTS_OWN.search(name)]
        self.reference = ""
        """The frame that a command is in, once one is known."""

    def _above(self, frame: str) -> list[str]:
        """The frame, and then those up to its root."""
        chain = [frame]
        while (parent := self._parents.get(chain[-1])) and parent not in chain:
            chain.append(parent)
        return chain

    def reference_of(self, frame: str) -> str:
        root = self._above(frame)[-1]
        for name in (self.reference, "base_link"):
            if name != frame and self._above(name)[-1] == root:
                return name
        return root

    def entries(self, has_tool: bool) -> list[Suggestion]:
        found = []
        for frame in [*self._objects, *filter(None, [self.tool])]:
            keys: dict[str, Any] = {"frame": frame, "reference": self.reference_of(frame)}
            if (topic := self._topics[0].removesuffix("_static")) != "/tf":
                keys["topic"] = topic
            is_tool = frame == self.tool
            keys["fields"] = ["position", "orientation"] if is_tool else ["position"]
            comments = [] if is_tool else ["If its heading matters, add orientation.yaw."]
            found.append(Suggestion(keys, comments, has_tool or not is_tool, self._topics))
        return found


def _urdf_links(survey: Survey) -> set[str | None]:
    links: set[str | None] = set()
    for name, topic in survey.bag.topics.items():
        if name.endswith("robot_description") and topic.type == "std_msgs/msg/String":
            for _, message in survey.samples(name)[-1:]:
                with suppress(ElementTree.ParseError):
                    found = ElementTree.fromstring(message.data).iterfind("link")
                    links |= {link.get("name") for link in found}
    return links


def _cartesian(survey: Survey, name: str, frames: _Frames) -> Suggestion:
    kind, messages = survey.bag.topics[name].type, [message for _, message in survey.samples(name)]
    frame_id = messages[-1].header.frame_id.lstrip("/") if messages else ""
    frames.reference = frames.reference or frame_id
    frame_id = frame_id or (frames.reference_of(frames.tool) if frames.tool else "")
    keys: dict[str, Any] = {"topic": name, "type": kind, "frame_id": frame_id}
    limits, comments = ["max_linear_speed:", "max_angular_speed:"], []
    if kind == _TWIST:
        keys |= {"fields": ["twist.linear", "twist.angular"], "mode": "velocity"}
        keys |= {"tool": frames.tool} if frames.tool else {}
        comments += [
            "timeout: 0.1  # If the controller halts after that long, as MoveIt Servo does.",
            "scale: [0.4, 0.4, 0.4, 0.8, 0.8, 0.8]  # If Servo takes unitless twists: its scales.",
        ]
    else:
        keys |= {"fields": ["pose.position", "pose.orientation"], "mode": "position"}
        with suppress(OtilError, IndexError):
            usual = rotations.of_message(messages[len(messages) // 2].pose.orientation)
            keys["orientation"] = [round(part, 4) + 0 for part in usual]
        is_measured = frames.tool and frames.reference_of(frames.tool) == frame_id
        if is_measured and "orientation" in keys:
            keys["measured"] = frames.tool
        unknown = [f"{key}:" for key in ("orientation", "measured") if key not in keys]
        limits = [*unknown, "low:", "high:", *limits]
    return Suggestion(keys, [*comments, _ARMING, *limits], topics=[name])


def _grippers(survey: Survey, joints: list[str]) -> list[Suggestion]:
    """A running graph shows an action by its hidden topics, and a bag of ours by its goals."""
    actions: dict[str, str | None] = {}
    for name, topic in survey.bag.topics.items():
        if kind := gripper_type(topic.type.removesuffix("_FeedbackMessage")):
            actions[name.removesuffix("/_action/feedback")] = kind
        elif name.endswith(f"/{GOAL_TOPIC}") and survey.samples(name):
            actions.setdefault(name.removesuffix(f"/{GOAL_TOPIC}"), None)
    # Of linked fingers, drivers command the left knuckle or the first.
    fingers = sorted(
        filter(GRIPPER_JOINT.search, joints), key=lambda n: ("left" not in n, len(n), n)
    )
    fingers.sort(key=lambda name: "left_knuckle" not in name)
    found = []
    for name, kind in sorted(actions.items()):
        goals = f"{name}/{GOAL_TOPIC}"
        sent = survey.samples(goals) if goals in survey.bag.topics else []
        named: list[str] = sent[0][1].name if sent else fingers
        joint = named[0] if named else "JOINT"
        keys: dict[str, Any] = {"topic": name, "type": kind or PARALLEL_GRIPPER, "joints": [joint]}
        comments = [] if sent else ["Check that `joints` has the joint that this gripper commands."]
        comments += [] if kind else ["Check `type`: it may be control_msgs/action/GripperCommand."]
        comments.append("max_effort: 20  # How hard it may squeeze.")
        if joint in survey.limits:
            keys["low"], keys["high"] = survey.limits[joint]
        else:
            comments += [_ARMING, "low:", "high:"]
        is_sure = joint in joints and (bool(sent) or len(actions) == 1)
        found.append(Suggestion(keys, comments, is_sure, [goals]))
    return found
