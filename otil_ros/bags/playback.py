"""Plays a bag into the same sampler as live topics feed."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.bags.timing import timing_of
from otil_ros.bags.topics import Bag, Topic
from otil_ros.episodes.episode import Episode
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout
from otil_ros.robot.messages import MessageType
from otil_ros.robot.sampler import Sampler, Transition
from otil_ros.robot.spec import MAX_STEPS, TopicSpec

_BLOCK = 256  # Ticks whose messages are looked up at once.


def name_in(bag: Bag, topic: str) -> str:
    """The bag's name for a topic. A relative name may have been recorded in a namespace."""
    names = [name for name in bag.topics if name.lstrip("/") == topic.lstrip("/")] or [
        name for name in bag.topics if name.endswith(f"/{topic}")
    ]
    if len(names) > 1:
        raise OtilError(f"{topic} could be {' or '.join(names)}; give the whole name")
    if not names:
        raise OtilError(f"it has no topic {topic}; it has {bag.listing}")
    return names[0]


def topic_of(bag: Bag, spec: TopicSpec) -> Topic:
    topic = bag.topics[name := name_in(bag, spec.topic)]
    if topic.type != spec.type:
        raise OtilError(f"{name} is {topic.type}, and the robot file says {spec.type}")
    if not len(topic.times):
        raise OtilError(f"it has no messages on {name}")
    return topic


@dataclass
class _Feed:
    key: str
    is_state: bool
    times: Floats
    fetch: Callable[[int], bytes]
    heard: int = 0


def _stamp(kind: MessageType, data: bytes) -> Any:
    return kind.decode(data).header.stamp


class Playback:
    """Times are seconds of the robot's clock, from the first message."""

    def __init__(self, bag: Bag, layout: Layout) -> None:
        self._layout, self._sampler = layout, Sampler(layout)
        signals = {c.signal.spec.key: c.signal for c in (*layout.state, *layout.action)}
        topics = {key: topic_of(bag, signal.spec) for key, signal in signals.items()}
        states = {spec.key: signals[spec.key].kind for spec in layout.robot.state}
        clocks = [
            (topics[k], partial(_stamp, t)) for k, t in states.items() if "header" in t.fields()
        ]
        self._timing = timing_of(bag, list(clocks))
        self._origin = min(self._timing(topic.times[:1])[0] for topic in topics.values())
        self._feeds = [
            _Feed(key, key in states, self.seconds(topic), topic.fetch)
            for key, topic in topics.items()
        ]
        self.skipped: Counter[str] = Counter()
        self.notes = list(self._timing.notes)

    def seconds(self, topic: Topic) -> Floats:
        return (self._timing(topic.times) - self._origin) / 1e9

    @property
    def arrivals(self) -> dict[str, Floats]:
        return {feed.key: feed.times for feed in self._feeds}

    def steps(self) -> tuple[Floats, Episode]:
        """Every whole step, and when each began."""
        sampler, period = self._sampler, 1 / self._layout.robot.rate
        starts: list[float] = []
        steps: list[Transition] = []
        end = max(feed.times[-1] for feed in self._feeds)
        while (first := self._next_whole_state()) is not None:
            for now in self._ticks(first, end):
                if step := sampler.tick(now):
                    starts.append(now - period)
                    steps.append(step)
                elif sampler.state is None:
                    break
                if len(steps) > MAX_STEPS:
                    raise OtilError(f"it spans more than {MAX_STEPS:,} steps")
            else:
                break
        if not steps:
            cause = next(iter(self.skipped), None) or sampler.problem(end)
            raise OtilError(f"it has no whole step: {cause or 'it is too short'}")
        if np.isnan(sampler.readings).any():
            name = self._layout.names[np.isnan(sampler.readings).argmax()]
            raise OtilError(next(iter(self.skipped), f"no message gives {name}"))
        self.notes += [f"{cause} (skipped {count})" for cause, count in self.skipped.items()]
        return np.array(starts), Episode.of(steps)

    def _next_whole_state(self) -> float | None:
        """Hear state messages one by one until the state is fresh and complete."""
        while left := [f for f in self._feeds if f.is_state and f.heard < len(f.times)]:
            feed = min(left, key=lambda each: each.times[each.heard])
            now = float(feed.times[feed.heard])
            self._hear(feed, feed.heard + 1)
            if not self._sampler.problem(now):
                return now
        return None

    def _ticks(self, first: float, end: float) -> Iterator[float]:
        """Yields the time of each tick, once the messages up to it are heard."""
        rate = self._layout.robot.rate
        count = int((end - first) * rate + 1e-6) + 1
        for block in range(0, count, _BLOCK):
            ticks = first + np.arange(block, min(block + _BLOCK, count)) / rate
            # What arrives just at a tick: a state belongs to that tick, and a command answers it.
            ends = [
                np.searchsorted(feed.times, ticks + (1e-7 if feed.is_state else -1e-7)).tolist()
                for feed in self._feeds
            ]
            for now, *untils in zip(ticks.tolist(), *ends, strict=True):
                for feed, until in zip(self._feeds, untils, strict=True):
                    self._hear(feed, until)
                yield now

    def _hear(self, feed: _Feed, until: int) -> None:
        if until > (first := feed.heard):
            times, feed.heard = feed.times[first:until].tolist(), until
            if problems := self._sampler.hear_many(
                feed.key, times, lambda at: feed.fetch(first + at)
            ):
                self.skipped.update(problems)
