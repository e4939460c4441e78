"""Drafts the joint commands of a survey, and as the state the joints that follow them."""

import re
from collections import Counter
from itertools import takewhile

import numpy as np

from otil_ros.demos.entry import Entry
from otil_ros.demos.following import LEAD, Track, follows, lead, order, responses, tracks
from otil_ros.demos.survey import ARRAYS, JOINT_STATE, TRAJECTORY, Survey
from otil_ros.robot.coordinate import GRIPPER_JOINT

MODES = ("position", "velocity", "effort")
_LEADER = re.compile(r"leader|master|gello|teleop|operator", re.IGNORECASE)


class Joints:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        found = {name: tracks(survey, name) for name in survey.candidates("joints")}
        self._sensed = {name: joints for name, joints in found.items() if joints}
        self._leads = {
            (a, b): lead(self._sensed[a], self._sensed[b])
            for a in self._sensed
            for b in self._sensed
            if a != b
        }
        self._taken: set[tuple[str, str]] = set()  # The commanded joints, with their state topics.
        self._unnamed = 0
        self._followers: list[tuple[Entry, list[str]]] = []
        self.action: list[Entry] = []
        movers = survey.candidates("joint command")
        for name in sorted(movers, key=lambda each: -len(survey.bag.topics[each].times)):
            self._add(name)
        for (name, other), seconds in self._leads.items():
            is_free = not any(topic == other for topic, _ in self._taken) and not self._unnamed
            is_ahead = seconds is not None and (
                seconds >= LEAD or self._is_named_leader(name, other)
            )
            if is_ahead and is_free and not self._is_named_leader(other, name):
                self._add(name, f"{other} follows it. Check that the robot obeys this very topic.")
        self.state = self._states()

    def _is_named_leader(self, name: str, other: str) -> bool:
        return bool(_LEADER.search(name) and not _LEADER.search(other))

    def _is_ahead(self, name: str) -> bool:
        return any((self._leads.get((name, other)) or 0) >= LEAD for other in self._sensed)

    def _nearest(self, command: str) -> list[str]:
        """The state topics, in the order in which they are likely to follow a command."""

        def rank(name: str) -> tuple[bool, int, bool]:
            pairs = zip(name.split("/")[:-1], command.split("/")[:-1], strict=False)
            shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
            return bool(_LEADER.search(name)), -shared, self._is_ahead(name)

        return sorted((name for name in self._sensed if name != command), key=rank)

    def _entry(self, name: str, **keys: object) -> Entry:
        return Entry({"topic": name, "type": self._survey.bag.topics[name].type, **keys})

    def _add(self, name: str, comment: str = "") -> None:
        survey, kind = self._survey, self._survey.bag.topics[name].type
        if kind in ARRAYS and name not in survey.joints:
            found = [self._array(name)]
        else:
            found = [
                self._named(name, mode, sent) for mode, sent in self._modes(name, kind).items()
            ]
        for entry, sources in found:
            joints = entry.keys.get("joints", [])
            claims = set(zip(sources, joints, strict=False))
            count = len(self._taken) + self._unnamed + entry.keys.get("size", 0)
            followers = {topic for topic, _ in self._taken} | set(sources)
            has_room = count <= sum(len(self._sensed.get(topic, ())) for topic in followers)
            is_new = not claims & self._taken if joints else has_room and bool(survey.samples(name))
            entry.chosen = not self.action or (is_new and (has_room or not self._unnamed))
            if entry.chosen:
                self._taken |= claims
                self._unnamed += entry.keys.get("size", 0)
                self._followers.append((entry, sources))
            entry.comments += [comment] * bool(comment)
            self.action.append(entry.with_limits(survey.limits))

    def _modes(self, name: str, kind: str) -> dict[str, dict[str, Track | None]]:
        """The joints that a topic commands by name, and their values, for each mode."""
        survey, samples = self._survey, self._survey.samples(name)
        if samples and kind == TRAJECTORY:
            joints = max((message.joint_names for _, message in samples), key=len)
            return {"position": dict.fromkeys(joints)}
        given = {mode: tracks(survey, name, mode) for mode in MODES if kind == JOINT_STATE}
        if not any(given.values()):
            nearest = self._nearest(name)
            joints = survey.joints.get(name) or (list(self._sensed[nearest[0]]) if nearest else [])
            mode = "position" if kind == TRAJECTORY else _said(name) or "position"
            return {mode: dict.fromkeys(joints)}
        # Many publishers fill the arrays that they do not mean with zeros.
        used = [m for m in MODES if any(track[1].any() for track in given[m].values())] or MODES
        modes: dict[str, dict[str, Track | None]] = {}
        for joint in dict.fromkeys(joint for mode in MODES for joint in given[mode]):
            options = [mode for mode in (*used, *MODES) if joint in given[mode]]
            fitting = (
                m
                for m in options
                if m in used and self._source(name, joint, m, given[m][joint], True)
            )
            mode = next(fitting, options[0])
            modes.setdefault(mode, {})[joint] = given[mode][joint]
        return modes

    def _source(
        self, name: str, joint: str, mode: str, sent: Track | None, must_fit: bool = False
    ) -> str:
        """The state topic on which a joint follows a command."""
        having = [each for each in self._nearest(name) if joint in self._sensed[each]]
        for each in having if sent is not None else []:
            seen = responses(self._survey, each, mode).get(joint)
            is_leader = self._is_named_leader(each, having[0])
            if sent is not None and seen is not None and not is_leader and follows(sent, seen):
                return each
        return having[0] if having and not must_fit else ""

    def _named(
        self, name: str, mode: str, sent: dict[str, Track | None]
    ) -> tuple[Entry, list[str]]:
        sources = [self._source(name, joint, mode, track) for joint, track in sent.items()]
        return self._entry(name, joints=list(sent), mode=mode), sources

    def _array(self, name: str) -> tuple[Entry, list[str]]:
        """An array does not name its joints. A guess must not be able to move the robot."""
        samples, nearest, said = self._survey.samples(name), self._nearest(name), _said(name)
        widths = Counter(len(message.data) for _, message in samples)
        size = (
            widths.most_common(1)[0][0]
            if samples
            else len(self._sensed[nearest[0]])
            if nearest
            else 1
        )
        rows = [(time / 1e9, *m.data) for time, m in samples if len(m.data) == size]
        table = np.nan_to_num(np.array(rows, np.float64).reshape(-1, size + 1).T)
        sent = [table[[0, at + 1]] for at in range(size * bool(rows))]
        for source in nearest:
            for mode in [said] if said else MODES[:2]:
                if not (found := order(sent, responses(self._survey, source, mode))):
                    continue
                if not found[1]:
                    return self._unknown(name, size, mode, "The motion fits several orders."), [
                        source
                    ]
                entry = self._entry(name, joints=found[0], mode=mode)
                entry.comments.append("`joints` is in the one order that fits the motion.")
                return entry, [source] * size
        mode = said or "position"
        fingers = [
            j for j in (self._sensed[nearest[0]] if nearest else ()) if GRIPPER_JOINT.search(j)
        ]
        hint = f"It may be {', '.join(fingers)}." if fingers and GRIPPER_JOINT.search(name) else ""
        entry = self._unknown(name, size, mode, hint)
        entry.comments += [] if said else ["Check `mode`: nothing shows whether it is position."]
        return entry, nearest[:1]

    def _unknown(self, name: str, size: int, mode: str, why: str) -> Entry:
        entry = self._entry(name, size=max(size, 1), mode=mode)
        advice = "Replace `size` by `joints: [...]`, in the controller's order."
        entry.comments.append(f"{advice} {why}".strip())
        return entry

    def _states(self) -> list[Entry]:
        """What follows the commands; and then whatever is neither a leader nor a copy."""
        chosen = list(dict.fromkeys(s for _, sources in self._followers for s in sources if s))
        commands = {entry.keys["topic"] for entry, _ in self._followers}
        others = [name for name in self._nearest("") if name not in {*chosen, *commands}]
        for name in others:
            is_copy = any(self._leads[name, each] is not None for each in chosen)
            shares = any(self._sensed[name].keys() & self._sensed[each].keys() for each in chosen)
            is_leader = _LEADER.search(name) or self._is_ahead(name)
            if not chosen or not (is_copy or is_leader or (shares and commands)):
                chosen.append(name)
        for entry, sources in self._followers:
            twice = (
                sum(j in self._sensed[s] for s in chosen) > 1 for j in entry.keys.get("joints", [])
            )
            if entry.keys["mode"] == "position" and any(twice):
                entry.keys["measured"] = Counter(filter(None, sources)).most_common(1)[0][0]
        return [self._state(name, name in chosen) for name in dict.fromkeys([*chosen, *others])]

    def _state(self, name: str, chosen: bool) -> Entry:
        joints, speeds = self._sensed[name], tracks(self._survey, name, "velocity")
        entry = self._entry(name, joints=list(joints), fields=["position"])
        entry.chosen = chosen
        if joints.keys() <= speeds.keys() and any(speeds[joint][1].any() for joint in joints):
            entry.comments.append("It has velocities too: fields: [position, velocity]")
        named = dict.fromkeys(j for _, message in self._survey.samples(name) for j in message.name)
        if rare := [joint for joint in named if joint not in joints]:
            entry.comments.append(f"Left out, as they seldom have a position: {', '.join(rare)}")
        if not chosen and (_LEADER.search(name) or self._is_ahead(name)):
            entry.comments.append("It leads the robot, and so is no part of its state.")
        return entry


def _said(name: str) -> str | None:
    """The mode that a topic's name gives."""
    signs = {
        "effort": "effort|torque",
        "velocity": r"veloc|(_|\b)vel(_|\b)|speed",
        "position": "position",
    }
    return next((mode for mode, sign in signs.items() if re.search(sign, name)), None)
