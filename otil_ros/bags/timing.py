"""Turns a bag's receive times into the robot's time."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from otil_ros.bags.topics import Bag, Times, Topic
from otil_ros.errors import OtilError
from otil_ros.robot.clock import FASTEST
from otil_ros.robot.messages import message_type

GLANCE, CLOSE_LOOK = 30, 20_000  # How many of the headers are read at first, and if they differ.
BREAK = 5.0  # Seconds of hole that end an episode. A jump of the clock counts as one.
_CLOCK = "rosgraph_msgs/msg/Clock"


@dataclass(frozen=True)
class Timing:
    received: Times = field(default_factory=lambda: np.empty(0, np.int64))
    robot: Times = field(default_factory=lambda: np.empty(0, np.int64))
    notes: tuple[str, ...] = ()

    def __call__(self, times: Times) -> Times:
        if not len(self.received):
            return times
        inside = np.clip(times, self.received[0], self.received[-1])
        mapped = np.interp(inside - self.received[0], self.received - self.received[0], self.robot)
        return mapped.round().astype(np.int64) + (times - inside)


def timing_of(bag: Bag, clocks: list[tuple[Topic, Callable[[bytes], Any]]]) -> Timing:
    """The first of the state's topics that has stamps tells the time; or else /clock does.

    `clocks` pairs each topic that has a header with a function from its bytes to that stamp.
    """
    for topic in bag.topics.values():
        if topic.type == _CLOCK:
            clocks = [*clocks, (topic, lambda data: message_type(_CLOCK).decode(data).clock)]
    for topic, read in clocks:
        received, stamps = _stamps(topic, read, GLANCE)
        if len(stamps) > 1 and np.ptp(stamps):
            lag = (stamps - stamps[0]) - (received - received[0])
            if np.ptp(lag) < 0.02 * np.ptp(received) + 1e8:
                break
            return _follow(*_stamps(topic, read, CLOSE_LOOK))
    return Timing()


def _stamps(topic: Topic, read: Callable[[bytes], Any], most: int) -> tuple[Times, Times]:
    count, pairs = len(topic.times), []
    for at in np.linspace(0, count - 1, min(most, count)).astype(int).tolist():
        with suppress(OtilError):
            stamp = read(topic.fetch(at))
            pairs.append((topic.times[at], stamp.sec * 10**9 + stamp.nanosec))
    table = np.array(pairs, np.int64).reshape(-1, 2)
    received, stamps = table[table.all(axis=1)].T
    return received, stamps


def _follow(received: Times, stamps: Times) -> Timing:
    wall, passed = np.diff(received), np.diff(stamps)
    jumped = (passed < -1e8) | (passed > FASTEST * wall + 1e9)
    pace = passed[~jumped].sum() / max(wall[~jumped].sum(), 1)
    if jumped.mean() > 0.02 or pace <= 0:  # Several publishers, each with a clock of its own.
        return Timing()
    notes = (
        [f"its clock jumps {jumped.sum()} time(s), and an episode ends there"]
        if jumped.any()
        else []
    )
    if abs(pace - 1) > 0.02:
        notes.append(f"timed by its headers, whose clock ran at {pace:.2f} of real time")
    elif not notes:
        return Timing()
    robot = np.append(0, np.where(jumped, int(2e9 * BREAK), passed).cumsum())
    return Timing(received, np.maximum.accumulate(robot), tuple(notes))
