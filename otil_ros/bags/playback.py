"""Plays a bag into the same sampler as live topics feed."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.bags.feed import Feed, leading_time
from otil_ros.bags.publishers import keep_one_publisher
from otil_ros.bags.seldom import Silences, assume_commands
from otil_ros.bags.timing import retime
from otil_ros.bags.topics import Bag, Topic
from otil_ros.episodes.episode import Episode
from otil_ros.errors import DamagedError, OtilError
from otil_ros.robot.layout import Channel, Layout
from otil_ros.robot.messages import MessageType
from otil_ros.robot.sampler import Sampler, Transition
from otil_ros.robot.spec import MAX_STEPS, Robot, TopicSpec

_BLOCK = 256  # Ticks whose messages are looked up at once.
_CLOCK = "rosgraph_msgs/msg/Clock"


class Incomplete(OtilError):
    """A bag that lacks part of what the robot file names, as one bad take among good ones may."""


def name_in(bag: Bag, topic: str) -> str:
    """The bag's name for a topic. A relative name may have been recorded in a namespace."""
    names = [name for name in bag.topics if name.lstrip("/") == topic.lstrip("/")] or [
        name for name in bag.topics if name.endswith(f"/{topic}")
    ]
    if len(names) > 1:
        raise OtilError(f"{topic} could be {' or '.join(names)}; give the whole name")
    if not names:
        raise Incomplete(f"it has no topic {topic}; it has {bag.listing}")
    return names[0]


def topic_of(bag: Bag, spec: TopicSpec) -> Topic:
    topic = bag.topics[name := name_in(bag, spec.topic)]
    if topic.type != spec.type:
        raise OtilError(f"{name} is {topic.type}, and the robot file says {spec.type}")
    if not len(topic.times):
        raise Incomplete(f"it has no messages on {name}")
    return topic


def topics_of(bag: Bag, robot: Robot) -> dict[str, Topic]:
    """By key. Some commands may be absent, as of a gripper that a take does not use."""
    topics, absent = {spec.key: topic_of(bag, spec) for spec in robot.state}, []
    for spec in robot.action:
        try:
            topics[spec.key] = topic_of(bag, spec)
        except Incomplete as error:
            absent.append(error)
    if absent and len(absent) == len(robot.action):
        raise absent[0]
    return topics


def _stamp(kind: MessageType, data: bytes) -> int:
    stamp = kind.decode(data).header.stamp
    return int(stamp.sec * 10**9 + stamp.nanosec)


class Playback:
    """Times are seconds of the robot's clock, from the first message.

    With `is_suspect`, every joint state is searched for a second publisher's, and not just some.
    """

    def __init__(self, bag: Bag, layout: Layout, is_suspect: bool = False) -> None:
        self._layout, topics = layout, topics_of(bag, layout.robot)
        self._base = min(int(topic.times[0]) for topic in topics.values())
        channels: dict[str, list[Channel]] = {}
        for channel in (*layout.state, *layout.action):
            channels.setdefault(channel.signal.spec.key, []).append(channel)
        absent = Topic("", np.empty(0, np.int64), bytes)
        feeds = [self._feed(key, topics.get(key, absent), each) for key, each in channels.items()]
        self._feeds = [feed for feed in feeds if len(feed.times)]
        marker = layout.robot.episodes.marker
        self.marker = self._feed(marker, bag.topics[name_in(bag, marker)], []) if marker else None
        clocks = [self._feed("clock", t, []) for t in bag.topics.values() if t.type == _CLOCK]
        self.notes: list[str] = []
        timed = [*self._feeds, *filter(None, [self.marker])]
        self.notes += retime(timed, clocks[0] if clocks else None)
        for feed in self._feeds:
            self.notes += keep_one_publisher(feed, layout, is_suspect)
        origin = min(feed.times[0] for feed in self._feeds)
        for feed in timed:
            feed.times -= origin
        self.end = float(max(feed.times[-1] for feed in self._feeds))
        self.sampler = Sampler(layout, self._base / 1e9 + origin)
        for feed in self._feeds:
            if not feed.is_state:
                feed.peek(0)  # Later messages may leave out the names that the first has.
            self.sampler.freshness.period[feed.places[feed.places < layout.sensed]] = feed.period
        self._silences = Silences(self._feeds, self.sampler, self.end)
        start = min(feed.times[0] for feed in self._feeds if feed.is_state)
        self.notes += assume_commands(feeds, self.sampler, start)
        self._skipped: Counter[str] = Counter()
        self._met_damage = False

    def _feed(self, key: str, topic: Topic, channels: list[Channel]) -> Feed:
        feed = Feed(key, topic, (topic.times - self._base) / 1e9, channels)
        if topic.type == _CLOCK:
            feed.stamp = leading_time
        elif channels:
            signal = channels[0].signal
            feed.is_state, fields = (
                channels[0].places[0] < self._layout.sensed,
                signal.kind.fields(),
            )
            if "header" in fields and not signal.timed:  # A trajectory's stamp is when it starts.
                is_first = next(iter(fields)) == "header"
                feed.stamp = leading_time if is_first else partial(_stamp, signal.kind)
        return feed

    @property
    def arrivals(self) -> dict[str, Floats]:
        none = {
            spec.key: np.empty(0)
            for spec in (*self._layout.robot.state, *self._layout.robot.action)
        }
        return none | {feed.key: feed.times for feed in self._feeds}

    @property
    def held(self) -> set[int]:
        """The readings that were held through a silence, which a running robot would not be."""
        return self._silences.held

    def steps(self) -> tuple[Floats, Episode]:
        """Every whole step, and when each began."""
        sampler, period = self.sampler, 1 / self._layout.robot.rate
        starts: list[float] = []
        steps: list[Transition] = []
        waited = lost = None
        while (found := self._next_whole_state()) is not None:
            first, waited = found[0], waited if steps else found[1]
            lost = self._run(first, starts, steps)
            if lost is None:
                break
        if not steps:
            cause = next(iter(self._skipped), None) or sampler.problem(self.end)
            raise Incomplete(f"it has no whole step: {cause or 'it is too short'}")
        self._check_commands()
        # A lone early message, such as a latched one, is not yet the recording.
        seconds = [max(f.times[0], f.times[1] - f.period) for f in self._feeds if len(f.times) > 2]
        if (missed := starts[0] - min(seconds, default=np.inf)) >= period - 1e-6:
            why = waited or "the state had not yet come"
            self.notes.append(f"its first {missed:.2f} s are left out: {why}")
        if (missed := self.end - starts[-1] - period) >= period - 1e-6:
            self.notes.append(f"its last {missed:.2f} s are left out: {lost or 'the state ends'}")
        self.notes += self._silences.notes
        self.notes += [f"{cause} (skipped {count})" for cause, count in self._skipped.items()]
        return np.array(starts), Episode.of(steps)

    def _run(self, first: float, starts: list[float], steps: list[Transition]) -> str | None:
        """Add the steps from `first` on. Returns why they stopped, unless the state has ended."""
        sampler, freshness, period = (
            self.sampler,
            self.sampler.freshness,
            1 / self._layout.robot.rate,
        )
        for now in self._ticks(first):
            if self._met_damage:
                sampler.forget()
                return "it is damaged"
            self._silences.bridge(now)
            if step := sampler.tick(now):
                starts.append(now - period)
                steps.append(step)
                if len(steps) > MAX_STEPS:
                    raise OtilError(f"it spans more than {MAX_STEPS:,} steps")
            elif (stale := freshness.stale(now)) is not None:
                # It was taken for fresh for a while, and those steps show it frozen.
                due = np.fmax(freshness.last[: len(stale)], freshness.held_until) + self._lasts()
                while starts and first <= starts[-1] + 1e-9 > due[stale].min() - period + 1e-6:
                    del starts[-1], steps[-1]
                return sampler.problem(now)
        return None

    def _lasts(self) -> Floats:
        """How long each reading stands for the robot."""
        freshness = self.sampler.freshness
        return np.where(np.isnan(freshness.max_age), 1.5 * freshness.period, freshness.max_age)

    def _check_commands(self) -> None:
        layout, feeds = self._layout, {feed.key: feed for feed in self._feeds}
        for channel in layout.action:
            unheard = channel.places[np.isnan(self.sampler.readings[channel.places])]
            if not len(unheard):
                continue
            is_known = layout.measured[unheard - layout.sensed] >= 0
            feed = feeds.get(channel.signal.spec.key)
            is_sent = feed and feed.heard
            if is_sent and len(unheard) == len(feed.places if feed else ()):
                raise OtilError(
                    next(iter(self._skipped), f"no message gives {layout.names[unheard[0]]}")
                )
            how = "its measured position stands in" if is_known.all() else "it is taken to rest"
            self.notes.append(f"{layout.names[unheard[0]]} is never commanded: {how}")

    def _next_whole_state(self) -> tuple[float, str | None] | None:
        """Hear state messages until the state is fresh and complete. Says what it waited for."""
        waited = None
        while left := [f for f in self._feeds if f.is_state and f.heard < len(f.times)]:
            now = float(min(feed.times[feed.heard] for feed in left))
            for feed in left:
                self._hear(feed, int(np.searchsorted(feed.times, now + 1e-7, "right")))
            self._met_damage = False
            self._silences.bridge(now)
            if not (problem := self.sampler.problem(now)):
                return now, waited
            waited = problem
        return None

    def _ticks(self, first: float) -> Iterator[float]:
        """Yields the time of each tick, once the messages up to it are heard."""
        rate, lasts = self._layout.robot.rate, self._lasts()
        lasts[np.isinf(lasts) & np.isfinite(lasts).any()] = 0
        end = max(f.times[-1] + lasts[f.places[0]] for f in self._feeds if f.is_state)
        count = int((min(end, self.end) - first) * rate + 1e-6) + 1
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

    def _hear(self, feed: Feed, until: int) -> None:
        if until <= (first := feed.heard):
            return

        def fetch(at: int) -> bytes:
            try:
                return feed.fetch(first + at)
            except DamagedError:
                self._met_damage = True
                raise

        times, feed.heard = feed.times[first:until].tolist(), until
        if problems := self.sampler.hear_many(feed.key, times, fetch):
            self._skipped.update(problems)
