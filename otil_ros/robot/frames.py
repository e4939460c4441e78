"""Works out the pose of each `frame` entry from TF, for bags and live topics alike."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from typing import Any, Protocol

from otil_ros.robot import rotations
from otil_ros.robot.messages import message_type, seconds_of, set_time
from otil_ros.robot.rotations import Quaternion, Vector
from otil_ros.robot.shorthand import POSE, TF
from otil_ros.robot.spec import Robot, StateSpec

# A link that has not come for 2.5 of its own periods, within these seconds, holds up its chain.
LINK_LASTS = (0.2, 3.0)
MEMORY = 1.0  # Seconds. Stamps that are further apart are taken to be of different clocks.

Pose = tuple[Vector, Quaternion]
Found = list[tuple[str, Callable[[], bytes]]]
"""Topic keys, each with what makes its PoseStamped. Most of a bag's are never asked for."""
_Between = tuple[Any, Any, float]
"""Two transforms, and the share of the way from the first to the second."""


class Tracker(Protocol):
    """Turns the messages of some source topics into those of some `frame` entries."""

    specs: list[StateSpec]
    topics: dict[str, bool]
    """The source topics, and whether each is latched. A latched one need not exist."""
    type: str

    def hear(self, topic: str, message: Any, now: float) -> Found: ...

    def problem(self, spec: StateSpec, now: float) -> str | None:
        """Why an entry has no pose."""


def trackers(robot: Robot) -> list[Tracker]:
    """One for each source topic, with nothing heard yet."""
    sources: dict[tuple[str, str], dict[str, StateSpec]] = {}
    for spec in robot.state:
        if spec.source:
            sources.setdefault((spec.source.topic, spec.source.type), {})[spec.key] = spec
    found: list[Tracker] = []
    for (topic, kind), specs in sources.items():
        if kind == TF:
            found.append(Tree(topic, list(specs.values())))
        else:
            from otil_ros.robot.kinematics import ModelPoses

            found.append(ModelPoses(topic, list(specs.values()), robot))
    return found


def encode_pose(spec: StateSpec, stamp: float, pose: Pose) -> bytes:
    kind = message_type(POSE)
    message = kind.blank()
    message.header.frame_id = spec.reference
    set_time(message.header.stamp, stamp)
    p, q = message.pose.position, message.pose.orientation
    (p.x, p.y, p.z), (q.x, q.y, q.z, q.w) = pose
    return kind.encode(message)


def is_overdue(age: float, period: float, spec: StateSpec) -> bool:
    return age > (spec.max_age or min(max(2.5 * period, LINK_LASTS[0]), LINK_LASTS[1]))


@dataclass
class _Link:
    parent: str
    child: str
    heard: float | None = None
    """When it last came, unless it is static."""
    period: float = 2 * LINK_LASTS[1]
    history: deque[tuple[float, Any]] = field(default_factory=lambda: deque(maxlen=1000))
    """Stamps and transforms, the newest first."""

    def at(self, stamp: float) -> _Between:
        """Its transforms around a stamp; or the newest, if it remembers none that old."""
        newest, transform = after = self.history[0]
        if self.heard is not None and 0 < newest - stamp <= MEMORY:
            for before in self.history:
                if before[0] <= stamp:
                    return before[1], after[1], (stamp - before[0]) / (after[0] - before[0])
                after = before
        return transform, transform, 0.0


class Tree:
    """The recent transforms to each frame from its parent.

    As in tf2, a pose is for the newest time that all the links of its chain have reached, so a
    still object that a moving camera sees stays still. None comes while a link is overdue.
    """

    type = TF

    def __init__(self, topic: str, specs: list[StateSpec]) -> None:
        self.specs, self.topics = specs, {topic: False, f"{topic}_static": True}
        self._topic = topic
        self._links: dict[str, _Link] = {}
        self._given: dict[str, float] = {}

    @property
    def frames(self) -> dict[str, str]:
        """The parent of each frame."""
        return {child: link.parent for child, link in self._links.items()}

    def hear(self, topic: str, message: Any, now: float) -> Found:
        changed = {
            self._add(each, None if self.topics[topic] else now) for each in message.transforms
        }
        found: Found = []
        for spec in self.specs:
            if (chain := self._chain(spec)) is None:
                continue
            moving = [link for side in chain for link in side if link.heard is not None]
            stamp = min((link.history[0][0] for link in moving), default=0.0)
            is_timed = stamp > 0 and spec.max_age != math.inf
            if is_timed:
                is_news = stamp != self._given.get(spec.key)
            else:  # A chain that is all static holds for ever, so any message may repeat it.
                is_news = not moving or any(link.child in changed for link in moving)
            if is_news and not self._overdue(spec, moving, now):
                self._given[spec.key] = stamp
                sides = [[link.at(stamp if is_timed else math.inf) for link in s] for s in chain]
                found.append((spec.key, partial(_encode, spec, stamp, *sides)))
        return found

    def _add(self, stamped: Any, heard: float | None) -> str:
        child: str = stamped.child_frame_id.lstrip("/")
        parent, link = stamped.header.frame_id.lstrip("/"), self._links.get(child)
        if link is None or link.parent != parent:
            link = self._links[child] = _Link(parent, child)
        if heard is not None and link.heard is not None:
            link.period = max(heard - link.heard, link.period / 2)  # A burst is no higher rate.
        link.heard = heard
        link.history.appendleft((seconds_of(stamped.header.stamp), stamped.transform))
        return child

    def _ancestry(self, frame: str) -> dict[str, _Link | None]:
        """A frame and those above it, each with the link to its parent."""
        found: dict[str, _Link | None] = {}
        while frame not in found:  # Wrong transforms can make a loop.
            link = found[frame] = self._links.get(frame)
            frame = link.parent if link else frame
        return found

    def _chain(self, spec: StateSpec) -> tuple[list[_Link], list[_Link]] | None:
        """The links up from the frame, and up from the reference, to where they meet."""
        ours, theirs = self._ancestry(spec.frame or ""), self._ancestry(spec.reference or "")
        if (top := next((frame for frame in ours if frame in theirs), None)) is None:
            return None
        up, down = (
            [self._links[frame] for frame in takewhile(top.__ne__, side)] for side in (ours, theirs)
        )
        return up, down

    def _overdue(self, spec: StateSpec, links: list[_Link], now: float) -> _Link | None:
        for link in links:
            if link.heard is not None and is_overdue(abs(now - link.heard), link.period, spec):
                return link
        return None

    def problem(self, spec: StateSpec, now: float) -> str | None:
        known = sorted({*self.frames, *self.frames.values()})
        if not known:
            return f"no transform has come on {self._topic}"
        for frame in (spec.frame, spec.reference):
            if frame not in known:
                return f"{self._topic} has no frame {frame}; it has {', '.join(known)}"
        if (chain := self._chain(spec)) is None:
            tops = [list(self._ancestry(each or ""))[-1] for each in (spec.frame, spec.reference)]
            return (
                f"{self._topic} does not join {spec.frame} (under {tops[0]}) "
                f"to {spec.reference} (under {tops[1]})"
            )
        if link := self._overdue(spec, chain[0] + chain[1], now):
            return f"the transform from {link.parent} to {link.child} has stopped coming"
        return None


def _encode(spec: StateSpec, stamp: float, ours: list[_Between], theirs: list[_Between]) -> bytes:
    (place, turn), (origin, facing) = _composed(ours), _composed(theirs)
    back = rotations.inverse(facing)
    x, y, z = (a - b for a, b in zip(place, origin, strict=True))
    pose = rotations.rotated(back, (x, y, z)), rotations.product(back, turn)
    return encode_pose(spec, stamp, pose)


def _composed(links: list[_Between]) -> Pose:
    """The pose of the first link's child in the last link's parent."""
    place, turn = (0.0, 0.0, 0.0), rotations.IDENTITY
    for before, after, share in links:
        a, b = before.translation, after.translation
        rotation = rotations.between(
            rotations.of_message(before.rotation), rotations.of_message(after.rotation), share
        )
        x, y, z = rotations.rotated(rotation, place)
        place = (
            x + a.x + share * (b.x - a.x),
            y + a.y + share * (b.y - a.y),
            z + a.z + share * (b.z - a.z),
        )
        turn = rotations.product(rotation, turn)
    return place, turn
