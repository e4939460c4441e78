"""Drafts a robot file from a survey of topics."""

import json
import math
import re
from collections import Counter
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import numpy as np
import yaml

from otil_ros.arrays import Floats
from otil_ros.demos.survey import ARRAYS, DRIVES, JOINT_STATE, POSES, TRAJECTORY, Survey
from otil_ros.errors import OtilError

RATES = [20, 10, 5, 2, 1]
LEAST_SHARE = 0.01  # A joint that is in fewer of its topic's messages is too rare to sample.
_LIMITS = {"position": ["max_speed"], "velocity": ["max_acceleration"], "effort": []}


class NoState(OtilError):
    pass


@dataclass
class Entry:
    keys: dict[str, Any]
    comments: list[str] = field(default_factory=list)

    def lines(self, prefix: str = "") -> list[str]:
        text = [f"{key}: {_flow(value)}" for key, value in self.keys.items()]
        text += [f"# {comment}" for comment in self.comments]
        return [f"  {prefix}{'  ' if at else '- '}{line}" for at, line in enumerate(text)]


def _flow(value: Any) -> str:
    """One line of YAML, with any text quoted where it has to be."""
    text = yaml.safe_dump([value], default_flow_style=True, width=math.inf).strip()[1:-1]
    return json.dumps(value) if "\n" in text else text


class Draft:
    """The likely state and command topics. A limit that cannot be known is left as a comment."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        joints, poses = survey.candidates("joints"), survey.candidates("pose")
        joints = [name for name in joints if self._joints(name)]
        drives, movers = survey.candidates("drive"), survey.candidates("joint command")
        if not (joints or poses):
            raise NoState(
                "there is no state topic, such as joint_states or odom; "
                f"there is {survey.bag.listing}"
            )
        is_base = bool(drives and poses) or not joints
        if drives and movers and poses and joints:  # A mobile arm, or a base with its wheels.
            is_base = not any(survey.samples(name) for name in movers) or "odom" in poses[0]
        self._sensed = joints[0] if joints else None
        states = {name: self._joint_state(name) for name in joints}
        states |= {name: self._pose(name, is_base) for name in poses}
        actions = {name: self._drive(name) for name in drives}
        actions |= {name: self._mover(name) for name in movers}
        commands = (
            drives[:1] if is_base and drives else self._disjoint(movers, actions) or drives[:1]
        )
        sensed = poses[0] if is_base else joints[0]
        self.state, self._other_states = [states.pop(sensed)], list(states.values())
        self.action = [actions.pop(name) for name in commands]
        self._other_actions = list(actions.values())
        self._most = 10 if is_base else 20
        self.fit_rate(survey.rate(sensed))
        self.horizon = 10.0

    def fit_rate(self, state_rate: float) -> None:
        self.rate = next((rate for rate in RATES if rate <= min(1.1 * state_rate, self._most)), 1)

    def robot(self, name: str = "robot") -> dict[str, Any]:
        head = {"version": 1, "name": name, "rate": self.rate, "horizon": self.horizon}
        return head | {
            "state": [e.keys for e in self.state],
            "action": [e.keys for e in self.action],
        }

    def text(self, name: str) -> str:
        lines = [
            "version: 1",
            f"name: {_flow(name)}",
            f"rate: {self.rate}  # Steps per second.",
            f"horizon: {self.horizon:g}  # Seconds per episode.",
        ]
        for key, chosen, others in (
            ("state", self.state, self._other_states),
            ("action", self.action, self._other_actions),
        ):
            lines += [f"{key}:" + "  # No command was found." * (not chosen)]
            lines += [line for entry in chosen for line in entry.lines()]
            lines += ["  # Or, or as well:"] * bool(others)
            lines += [line for entry in others for line in entry.lines("# ")]
        lines += [
            "# reset: {operator: true}  # How each episode starts, when training on the robot.",
            "# episodes: {rest: 3}  # If a bag holds several episodes: the seconds between them.",
        ]
        return "\n".join(lines)

    def _entry(self, name: str, **keys: Any) -> Entry:
        return Entry({"topic": name, "type": self._survey.bag.topics[name].type, **keys})

    def _joints(self, name: str, quantity: str = "position") -> dict[str, Floats]:
        """For each joint that has the quantity: rows of times and values."""
        seen: Counter[str] = Counter()
        rows: dict[str, list[tuple[int, float]]] = {}
        samples = self._survey.samples(name)
        for time, message in samples:
            seen.update(message.name)
            for joint, value in zip(message.name, getattr(message, quantity), strict=False):
                if math.isfinite(value):
                    rows.setdefault(joint, []).append((time, value))
        return {
            joint: np.array(found, np.float64).T
            for joint, found in rows.items()
            if len(found) > 0.9 * seen[joint] >= LEAST_SHARE * len(samples)
        }

    def _joint_state(self, name: str) -> Entry:
        joints, speeds = self._joints(name), self._joints(name, "velocity")
        has_speeds = joints.keys() <= speeds.keys() and any(speeds[j][1].any() for j in joints)
        entry = self._entry(name, joints=list(joints), fields=["position"])
        entry.comments += ["It has velocities too: fields: [position, velocity]"] * has_speeds
        return entry

    def _pose(self, name: str, is_base: bool) -> Entry:
        return self._entry(name, fields=POSES[self._survey.bag.topics[name].type][not is_base])

    def _drive(self, name: str) -> Entry:
        fields, samples = DRIVES[self._survey.bag.topics[name].type], self._survey.samples(name)
        used = [f for f in fields[2:] if any(attrgetter(f)(message) for _, message in samples)]
        entry = self._with_limits(self._entry(name, fields=fields[:2] + used, mode="velocity"))
        entry.comments.append("timeout: 0.5  # If the controller drops a command after that long.")
        return entry

    def _mover(self, name: str) -> Entry:
        kind, samples = self._survey.bag.topics[name].type, self._survey.samples(name)
        said = re.search(r"veloc|_vel|speed|effort|torque", name)
        mode = ("effort" if said[0] in ("effort", "torque") else "velocity") if said else "position"
        joints = self._survey.joints.get(name, [])
        sensed = self._joints(self._sensed) if self._sensed else {}
        if samples and kind == TRAJECTORY:
            joints = max((message.joint_names for _, message in samples), key=len)
        elif samples and kind == JOINT_STATE:
            given = {each: self._joints(name, each) for each in _LIMITS}
            mode = next((each for each, found in given.items() if found), mode)
            joints = list(given[mode])
        if joints or kind not in ARRAYS:
            entry = self._entry(name, joints=joints or list(sensed), mode=mode)
            return self._with_limits(entry, self._survey.limits if mode == "position" else {})
        # An array does not name its joints. A guess must not be able to move the robot.
        widths = Counter(len(message.data) for _, message in samples)
        size = widths.most_common(1)[0][0] if samples else len(sensed)
        if samples and self._sensed and (found := self._followers(name, size, mode)):
            entry = self._entry(name, joints=found, mode=mode)
            entry.comments.append("`joints` is in the order that fits the motion: check it.")
        else:
            entry = self._entry(name, size=max(size, 1), mode=mode)
            entry.comments.append("Replace `size` by `joints: [...]`, in the controller's order.")
        return self._with_limits(entry)

    def _followers(self, name: str, size: int, mode: str) -> list[str]:
        """The joint that follows each number of an array, if each has a clear one."""
        from scipy.optimize import linear_sum_assignment

        assert self._sensed
        joints = self._joints(self._sensed, mode)
        sent = [(time, *m.data) for time, m in self._survey.samples(name) if len(m.data) == size]
        times, *commands = np.nan_to_num(np.array(sent, np.float64).T)
        if not 0 < size <= len(joints):
            return []
        measured = np.array([np.interp(times, *rows) for rows in joints.values()])
        errors = np.abs(np.array(commands)[:, None] - measured).mean(axis=2)
        ours, theirs = linear_sum_assignment(errors)
        room = 0.05 + 0.25 * np.ptp(commands, axis=1)
        if len(times) > 1 and (errors[ours, theirs] > room).any():
            return []
        return [list(joints)[at] for at in theirs]

    def _with_limits(
        self, entry: Entry, known: dict[str, tuple[float, float]] | None = None
    ) -> Entry:
        joints, mode = entry.keys.get("joints", []), entry.keys["mode"]
        if mode == "effort":
            entry.keys["stop"] = 0
            entry.comments.append("Check `stop`: zero effort lets an arm fall.")
        unknown = ["low", "high", *_LIMITS[mode]]
        if known and joints and set(joints) <= known.keys():
            entry.keys |= {
                end: [known[j][at] for j in joints] for at, end in enumerate(unknown[:2])
            }
            unknown = unknown[2:]
        entry.comments += ["The robot cannot be armed until you set these:"]
        entry.comments += [f"{key}:" for key in unknown]
        return entry

    def _disjoint(self, names: list[str], entries: dict[str, Entry]) -> list[str]:
        """The commands that share no joint with a busier one: an arm and its gripper."""
        chosen: list[str] = []
        taken: set[str] = set()
        for name in sorted(names, key=lambda each: -len(self._survey.bag.topics[each].times)):
            joints = set(entries[name].keys.get("joints", []))
            if not chosen or (joints and taken and not joints & taken):
                chosen.append(name)
                taken |= joints
        return chosen
