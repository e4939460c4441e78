"""Drafts a robot file from a survey of topics."""

import re
import textwrap
from operator import attrgetter
from typing import Any

from otil_ros.demos.draft_joints import Joints
from otil_ros.demos.entry import ARMING, Entry, flow
from otil_ros.demos.extras import Suggestion, is_extra, suggestions
from otil_ros.demos.findings import Findings
from otil_ros.demos.survey import DRIVES, POSES, Survey
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout
from otil_ros.robot.signals.camera import COMPRESSED, IMAGE_TYPES

RATES = [20, 10, 5, 2, 1]
_NO_COLOUR = re.compile(r"depth|disparity|infra|theora|ffmpeg", re.IGNORECASE)
_PLUMBING = re.compile(r"(^|/)(rosout|parameter_events|diagnostics|clock|events/\w+|otil/.*)$")
_TIMEOUT = "timeout: 0.5  # If the controller drops a command after that long."


class NoState(OtilError):
    pass


class Draft:
    """The likely state and command topics. What cannot be known is left blank."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        extras = {name for name, topic in survey.bag.topics.items() if is_extra(name, topic.type)}
        plain = survey.without(extras)
        joints = Joints(plain)
        poses, drives = plain.candidates("pose"), plain.candidates("drive")
        sensed = [joint for entry in joints.state if entry.chosen for joint in entry.keys["joints"]]
        seen, sent = ([_entry_of(each) for each in part] for part in suggestions(survey, sensed))
        if any(entry.keys.get("frame") for entry in seen):  # The recorder's copies of those frames.
            poses = [name for name in poses if not re.search(r"(^|/)tf/", name)]
        is_cartesian = any(entry.chosen and "frame_id" in entry.keys for entry in sent)
        is_moved = is_cartesian or any(survey.samples(e.keys["topic"]) for e in joints.action)
        is_base = bool(drives and poses) or not joints.state
        if drives and poses and joints.state and (joints.action or is_cartesian):
            is_base = not is_moved or "odom" in poses[0]  # A base with its wheels, or a mobile arm.
        has_arm = not is_base or is_moved
        for entry in joints.state:
            entry.chosen &= has_arm
        for entry in joints.action:  # Under Cartesian commands, those of the arm are their result.
            is_gripper = len(entry.keys.get("joints", [])) + entry.keys.get("size", 0) <= 2
            entry.chosen &= (has_arm or not drives) and (is_gripper or not is_cartesian)
        commanded = {j for e in joints.action if e.chosen for j in e.keys.get("joints", [])}
        for entry in sent:
            entry.chosen &= not commanded & set(entry.keys.get("joints", []))
        is_driven = is_base or not any(entry.chosen for entry in (*joints.action, *sent))
        places = [self._pose(name, is_base, is_base and not at) for at, name in enumerate(poses)]
        bodies = places + joints.state if is_base else joints.state + places
        self._state = [*bodies, *seen, *self._cameras()]
        wheels = [self._drive(name, is_driven and not at) for at, name in enumerate(drives)]
        self._action = wheels + sent + joints.action if is_base else sent + joints.action + wheels
        if not (first := next((entry for entry in (*bodies, *seen) if entry.chosen), None)):
            raise NoState(
                "there is no state topic, such as joint_states or odom; "
                f"there is {survey.bag.listing}"
            )
        self._most = 10 if is_base else 20
        self.fit_rate(survey.rate((first.topics or [first.keys.get("topic", "")])[0]))
        self.horizon = 10.0

    @property
    def state(self) -> list[Entry]:
        return [entry for entry in self._state if entry.chosen]

    @property
    def action(self) -> list[Entry]:
        return [entry for entry in self._action if entry.chosen]

    def fit_rate(self, state_rate: float) -> None:
        self.rate = next((rate for rate in RATES if rate <= min(1.1 * state_rate, self._most)), 1)

    def learn(self, layout: Layout, found: Findings) -> None:
        """Write down what reading the bags by this draft has shown."""
        for entry, channel in zip(self.state, layout.state, strict=True):
            places = set(channel.places.tolist())
            wraps = [layout.coordinates[place].joint for place in sorted(places & found.wrapped)]
            held = [layout.coordinates[place].joint for place in sorted(places & found.held)]
            lasting = {"max_age": float("inf")}
            if held and len(held) == len(places):
                entry.keys |= lasting
            elif held and all(held):
                entry.keys["joints"] = [j for j in entry.keys["joints"] if j not in held]
                self._state.append(Entry(entry.keys | {"joints": held} | lasting))
            if wraps := [joint for joint in wraps if joint in entry.keys["joints"]]:
                entry.keys["wraps"] = wraps
        for entry, spec in zip(self.action, layout.robot.action, strict=True):
            if spec.key in found.timeouts:
                entry.keys["timeout"] = found.timeouts[spec.key]
                entry.comments = [each for each in entry.comments if not each.startswith("timeout")]

    def robot(self, name: str = "robot") -> dict[str, Any]:
        head = {"version": 1, "name": name, "rate": self.rate, "horizon": self.horizon}
        return head | {
            "state": [entry.keys for entry in self.state],
            "action": [entry.keys | dict.fromkeys(entry.blank) for entry in self.action],
        }

    def text(self, name: str) -> str:
        lines = [
            "version: 1",
            f"name: {flow(name)}",
            f"rate: {self.rate}  # Steps per second.",
            f"horizon: {self.horizon:g}  # Seconds per episode.",
        ]
        for key, entries in (("state", self._state), ("action", self._action)):
            chosen, others = ([e for e in entries if e.chosen == each] for each in (True, False))
            lines += [f"{key}:" + "  # No command was found." * (not chosen)]
            lines += [line for entry in chosen for line in entry.lines()]
            lines += ["  # Left out. Use these instead, or as well:"] * bool(others)
            lines += [line for entry in others for line in entry.lines()]
        lines += [
            "# reset: {operator: true}  # How each episode starts, when training on the robot.",
            "# episodes: {rest: 3}  # If a bag holds several episodes: the seconds between them.",
        ]
        return "\n".join([*lines, *self._left_out()])

    def _left_out(self) -> list[str]:
        entries = (*self._state, *self._action)
        named = {name for entry in entries for name in (entry.keys.get("topic"), *entry.topics)}
        rest = [
            f"{name} ({topic.type})"
            for name, topic in sorted(self._survey.bag.topics.items())
            if name not in named and not _PLUMBING.search(name)
        ]
        text = f"Left out, as they are silent or their use is not clear: {', '.join(rest)}"
        text = "".join(each if each.isprintable() else "?" for each in text)
        wrapped = textwrap.wrap(text, 98, break_long_words=False, break_on_hyphens=False)
        return [f"# {line}" for line in wrapped if rest]

    def _entry(self, name: str, chosen: bool, **keys: Any) -> Entry:
        kind = self._survey.bag.topics[name].type
        return Entry({"topic": name, "type": kind, **keys}, chosen=chosen)

    def _pose(self, name: str, is_base: bool, chosen: bool) -> Entry:
        fields = POSES[self._survey.bag.topics[name].type][not is_base]
        return self._entry(name, chosen, fields=fields)

    def _drive(self, name: str, chosen: bool) -> Entry:
        fields, samples = DRIVES[self._survey.bag.topics[name].type], self._survey.samples(name)
        used = [f for f in fields[2:] if any(attrgetter(f)(message) for _, message in samples)]
        entry = self._entry(name, chosen, fields=fields[:2] + used, mode="velocity")
        entry.comments.append(_TIMEOUT)
        return entry.with_limits({})

    def _cameras(self) -> list[Entry]:
        """One topic for each camera: the compressed one, if there is a choice."""
        topics = self._survey.bag.topics
        found: dict[str, str] = {}
        for name in sorted(topics, key=lambda each: (topics[each].type != COMPRESSED, len(each))):
            if (
                topics[name].type in IMAGE_TYPES
                and len(topics[name].times) > 1
                and not _NO_COLOUR.search(name)
            ):
                found.setdefault(name.removesuffix("/compressed").rpartition("/")[0] or name, name)
        return [self._entry(name, True) for name in sorted(found.values())]


def _entry_of(suggestion: Suggestion) -> Entry:
    comments, blank = suggestion.comments, []
    if ARMING in comments:
        at = comments.index(ARMING)
        comments, blank = comments[:at], [key.rstrip(":") for key in comments[at + 1 :]]
    return Entry(suggestion.keys, comments, blank, suggestion.chosen, suggestion.topics)
