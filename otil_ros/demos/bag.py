"""Episodes from a bag, through the same signals and sampler as live topics."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from otil_ros.demos.episode import Episode, Outcome
from otil_ros.demos.steps import SCORED_TOPIC, Assembler, StepCodec
from otil_ros.demos.storage import Bag
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout
from otil_ros.robot.messages import message_type
from otil_ros.robot.sampler import Sampler, Transition
from otil_ros.robot.spec import MAX_STEPS, Robot, TopicSpec


class _Event(NamedTuple):
    time: int
    key: str
    message: Any


def is_needed(robot: Robot, topic: str) -> bool:
    keys = [SCORED_TOPIC, *(spec.key for spec in (*robot.state, *robot.action))]
    return any(f"/{topic}".endswith(f"/{key}") for key in keys)


def layout_of(bag: Bag, robot: Robot) -> Layout:
    """The robot's layout, with the message definitions that the bag carries."""
    for spec in (*robot.state, *robot.action):
        _topic(bag, spec)
    return Layout(robot, lambda name: message_type(name, bag.definitions.get(name, "")))


def _topic(bag: Bag, spec: TopicSpec) -> str:
    """The bag's name for a topic. A relative name may have been recorded in a namespace."""
    names = [name for name in bag.types if name.lstrip("/") == spec.key] or [
        name for name in bag.types if name.endswith(f"/{spec.topic}")
    ]
    if len(names) > 1:
        raise OtilError(f"{spec.topic} could be {' or '.join(names)}; give the whole name")
    if not names:
        have = ", ".join(f"{name} ({kind})" for name, kind in sorted(bag.types.items()))
        raise OtilError(f"it has no topic {spec.topic}; it has {have or 'none'}")
    if bag.types[names[0]] != spec.type:
        raise OtilError(f"{names[0]} is {bag.types[names[0]]}, and the robot file says {spec.type}")
    return names[0]


def scored_episodes(bag: Bag, layout: Layout) -> list[Episode]:
    """The episodes that the reward node scored during the recording, at the ticks it used.

    One that was cut short counts only if it is the longest: the others are the moments between
    starting the recording and starting the episode.
    """
    codec, assembler = StepCodec(layout), Assembler()
    episodes = []
    for raw in bag.messages:
        if raw.topic.endswith(f"/{SCORED_TOPIC}"):
            with suppress(OtilError):  # Steps sampled by another robot file do not apply.
                episodes.append(assembler.add(codec.decode(codec.kind.decode(raw.data))))
    found = [episode for episode in episodes if episode] + assembler.unfinished()
    longest = max(found, key=len, default=None)
    return [
        episode for episode in found if episode is longest or episode.outcome != Outcome.STOPPED
    ]


def sample(bag: Bag, layout: Layout) -> Episode:
    """Replay the messages into a sampler, with ticks that start at the first complete state."""
    robot = layout.robot
    skipped: Counter[str] = Counter()
    notes = list(bag.notes)
    events = _in_robot_time(_decode(bag, layout, skipped), layout, notes)
    if (events[-1].time - events[0].time) / 1e9 * robot.rate > MAX_STEPS:
        raise OtilError(f"it spans more than {MAX_STEPS:,} steps")
    sampler = Sampler(layout)
    state_keys = {spec.key for spec in robot.state}
    steps: list[Transition] = []
    holes: list[list[float]] = []
    start, ticks, problem = None, 0, None

    def tick_until(end: int) -> None:
        nonlocal ticks, problem
        while start is not None and (now := start + round(ticks * 1e9 / robot.rate)) <= end:
            if step := sampler.tick(now / 1e9):
                steps.append(step)
            elif sampler.state is None:
                if not problem:
                    holes.append([now / 1e9, now / 1e9])
                holes[-1][1] = now / 1e9
            problem = sampler.problem(now / 1e9) if sampler.state is None else None
            ticks += 1

    # What arrives just at a tick: a state belongs to that tick, and a command answers it.
    for event in sorted(events, key=lambda event: (event.time, event.key not in state_keys)):
        tick_until(event.time - (event.key in state_keys))
        try:
            sampler.hear(event.key, event.message, event.time / 1e9)
        except OtilError as error:
            skipped[str(error)] += 1
        if start is None and not sampler.problem(event.time / 1e9):
            start = event.time
    tick_until(events[-1].time)

    if not steps:
        cause = next(iter(skipped), None) or sampler.problem(events[-1].time / 1e9)
        raise OtilError(f"it has no whole step: {cause or 'it is too short'}")
    if np.isnan(sampler.readings).any():
        name = layout.names[np.isnan(sampler.readings).argmax()]
        raise OtilError(next(iter(skipped), f"no message gives {name}"))
    notes += [f"{cause} (skipped {count})" for cause, count in skipped.items()]
    notes += [
        f"a hole in the state from {a:.1f} s to {b:.1f} s: no step spans it" for a, b in holes[:5]
    ]
    if len(holes) > 5:
        notes.append(f"{len(holes) - 5} more holes; if a state topic is slow, set its `max_age`")
    return replace(Episode.of(steps), notes=tuple(notes))


def _decode(bag: Bag, layout: Layout, skipped: Counter[str]) -> list[_Event]:
    signals = {_topic(bag, c.signal.spec): c.signal for c in (*layout.state, *layout.action)}
    messages = [raw for raw in bag.messages if raw.topic in signals]
    if silent := sorted(set(signals) - {raw.topic for raw in messages}):
        raise OtilError(f"it has no messages on {', '.join(silent)}")
    events = []
    for time, topic, data in messages:
        signal = signals[topic]
        try:
            events.append(
                _Event(time - messages[0].time, signal.spec.key, signal.kind.decode(data))
            )
        except OtilError as error:
            skipped[f"a message on {topic} is unusable: {error}"] += 1
    if not events:
        raise OtilError(next(iter(skipped)))
    return events


def _in_robot_time(events: list[_Event], layout: Layout, notes: list[str]) -> list[_Event]:
    """Retime the events, if the state's headers show a simulated clock at another pace."""
    stamped = [c.signal.spec.key for c in layout.state if "header" in c.signal.kind.fields()]
    pairs = [
        (event.time, event.message.header.stamp.sec * 10**9 + event.message.header.stamp.nanosec)
        for event in events
        if event.key in stamped[:1]
    ]
    pairs = [pair for pair in pairs if pair[1] > 0]
    if len(pairs) < 2:
        return events
    received, stamps = (np.array(column) for column in zip(*pairs, strict=True))
    stamps -= stamps[0]
    wall = received[-1] - received[0]
    if not stamps[-1] > 0 < wall or abs(stamps[-1] - wall) < 0.02 * wall + 1e8:
        return events
    if np.diff(stamps).min() < -1e8:
        raise OtilError(f"the clock in the headers of {stamped[0]} runs backwards")
    notes.append(f"timed by its headers, whose clock ran at {stamps[-1] / wall:.2f} of real time")
    times = np.interp([event.time for event in events], received, np.maximum.accumulate(stamps))
    return [event._replace(time=round(time)) for event, time in zip(events, times, strict=True)]
