"""Adds the topics that a robot file makes and another recorder's bag lacks.

These are the poses of frames, and the goals of grippers, which are no topics at all.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from otil_ros.bags.topics import Bag, Topic, joined
from otil_ros.errors import OtilError
from otil_ros.robot.frames import Tracker, trackers
from otil_ros.robot.layout import Channel, Layout
from otil_ros.robot.messages import message_type

# Of the gripper's range: less is noise, and less than a move.
NOISE, LEAST_MOVE = 0.01, 0.05
LEAST_RANGE = 0.04  # Assumed where the file has no limits, in metres or radians.
PAUSE, SAMPLING = 500_000_000, 20_000_000  # Nanoseconds.

_Messages = list[tuple[int, Callable[[], bytes]]]


def with_derived(bag: Bag, layout: Layout) -> tuple[Bag, list[str]]:
    """The bag with those topics, and notes on what had to be inferred."""
    bag, notes = replace(bag, topics=dict(bag.topics)), []
    robot = layout.robot
    lacking = [spec for spec in robot.state if spec.source and not _find(bag, spec.topic)]
    for tracker in trackers(robot.model_copy(update={"state": lacking})):
        bag.topics |= _poses(bag, tracker)
    for channel in layout.action:
        at = channel.places[0] - layout.sensed
        if layout.is_goal[at] and (count := _add_goals(bag, layout, channel)):
            notes.append(
                f"{count} goals for {channel.signal.spec.joints[0]} were not recorded, and were "
                "inferred from its motion"
            )
    return bag, notes


def _find(bag: Bag, topic: str) -> str | None:
    """The bag's name for a topic that has messages, in whatever namespace."""
    names = [name for name, each in bag.topics.items() if len(each.times)]
    found = [name for name in names if name.lstrip("/") == topic.lstrip("/")] or [
        name for name in names if name.endswith(f"/{topic.lstrip('/')}")
    ]
    if len(found) > 1:
        raise OtilError(f"{topic} could be {' or '.join(found)}; give the whole name")
    return found[0] if found else None


def _topic(kind: str, messages: _Messages) -> Topic:
    times = np.array([time for time, _ in messages], np.int64)
    return Topic(kind, times, lambda at: messages[at][1]())


def _poses(bag: Bag, tracker: Tracker) -> dict[str, Topic]:
    kind = message_type(tracker.type)
    sources = {topic: bag.topics[name] for topic in tracker.topics if (name := _find(bag, topic))}
    if not sources:
        raise OtilError(f"it has no topic {next(iter(tracker.topics))}; it has {bag.listing}")
    found: dict[str, _Messages] = {spec.key: [] for spec in tracker.specs}
    first, now = min(int(source.times[0]) for source in sources.values()), 0.0
    # What is latched held from the start, however late the recorder got it.
    for topic in sorted(sources, key=lambda each: not tracker.topics[each]):
        if (source := sources[topic]).type != kind.name:
            raise OtilError(f"{topic} is {source.type}, and the robot file says {kind.name}")
        for at, time in enumerate(source.times.tolist()):
            time, data = first if tracker.topics[topic] else time, source.fetch(at)
            now = (time - first) / 1e9
            with suppress(OtilError):  # The gap that a bad message leaves is reported.
                for key, make in tracker.hear(topic, kind.decode(data), now):
                    found[key].append((time, make))
    for spec in tracker.specs:
        if not found[spec.key]:
            raise OtilError(tracker.problem(spec, now) or f"it never has a pose of {spec.frame}")
    return {f"/{spec.key}": _topic(spec.type, found[spec.key]) for spec in tracker.specs}


@dataclass
class _Move:
    start: int
    end: int
    before: float
    after: float


def _add_goals(bag: Bag, layout: Layout, channel: Channel) -> int:
    """Give each move of the fingers a goal, where no recorded one explains it. Returns how many.

    Fingers that stop short may be holding something, which takes a goal beyond it. So a move's
    goal is the limit that it heads for.
    """
    signal, at = channel.signal, channel.places[0] - layout.sensed
    if not (samples := list(_positions(bag, layout, layout.measured[at]))):
        return 0
    name = _find(bag, channel.topic)
    recorded = bag.topics[name] if name else _topic(signal.kind.name, [])
    low, high = layout.low[at], layout.high[at]
    extent = high - low
    if not np.isfinite(extent):
        extent = max(np.ptp([position for _, position in samples]), LEAST_RANGE)

    def encode(goal: float) -> bytes:
        signal.write(message := signal.kind.blank(), np.array([goal]), 0.0)
        return signal.kind.encode(message)

    goals: _Messages = []
    for move in _moves(samples, extent):
        way, last = move.after - move.before, np.searchsorted(recorded.times, move.end) - 1
        if last >= 0 and not (goals and goals[-1][0] > recorded.times[last]):
            goal = signal.read(signal.kind.decode(recorded.fetch(int(last))))[1]
            if recorded.times[last] > move.start or ((goal - move.before) / way > 0.5).any():
                continue
        limit = high if way > 0 else low
        goals.append((move.start, partial(encode, limit if np.isfinite(limit) else move.after)))
    opening: _Messages = [] if name else [(samples[0][0], partial(encode, samples[0][1]))]
    if opening or goals:
        added = _topic(signal.kind.name, opening + goals)
        bag.topics[name or f"/{signal.spec.key}"] = joined([recorded, added] if name else [added])
    return len(goals)


def _positions(bag: Bag, layout: Layout, reading: int) -> Iterator[tuple[int, float]]:
    """The times and values of one reading, thinned out."""
    for channel in layout.state:
        if reading in channel.places and (name := _find(bag, channel.topic)):
            signal, topic, due = channel.signal, bag.topics[name], 0
            for at, time in enumerate(topic.times.tolist()):
                if time < due:
                    continue
                with suppress(OtilError):  # The playback reports it.
                    places, values = signal.read(signal.kind.decode(topic.fetch(at)))
                    for value in values[(channel.places[places] == reading) & np.isfinite(values)]:
                        due = time + SAMPLING
                        yield time, float(value)


def _moves(samples: list[tuple[int, float]], extent: float) -> list[_Move]:
    """Each stretch of motion in one direction."""
    moves: list[_Move] = []
    earlier, level = samples[0]
    for time, position in samples:
        if abs(step := position - level) > NOISE * extent:
            last = moves[-1] if moves else None
            if last and time - last.end < PAUSE and step * (last.after - last.before) > 0:
                last.end, last.after = time, position
            else:  # A gripper may be silent while it rests.
                moves.append(_Move(max(earlier, time - PAUSE // 5), time, level, position))
            level = position
        earlier = time
    return [move for move in moves if abs(move.after - move.before) > LEAST_MOVE * extent]
