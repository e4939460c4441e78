"""Sends what the guard lets through, on time, and only to a robot that follows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.control.feedback import feedback_of
from otil_ros.control.following import FollowWatch
from otil_ros.control.guard import Guard
from otil_ros.control.jumps import JumpWatch
from otil_ros.control.rivals import RivalWatch
from otil_ros.control.stops import STOPS
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Channel, Layout
from otil_ros.robot.sampler import Sampler

SLACK = 0.01  # On the way back from a bound, a reading may first go this much further past it.
LOOK = 0.008  # The least seconds between two looks at whether the robot follows.
CHANGED = "the publishers of the state have changed"

Decide = Callable[[float], Floats | None]


def live_guard(layout: Layout) -> Guard:
    """The guard for a robot that may be real. A limit that a draft left blank gets no default."""
    guard = Guard(layout)
    for spec in layout.robot.action:
        if spec.blank and spec.mode == "velocity":
            raise OtilError(f"to command {spec.topic}, fill in its `{spec.blank[0]}`")
    return guard


class Drive(ABC):
    """The only way by which a robot is commanded. A subclass gives it clocks and topics.

    It must call `beat` every `period` of the robot's time, `pulse` every `STOP_SECONDS` of real
    time, and `hear` with each message that the sampler has had.

    Between `start` and `stop`, it calls `decide` at each tick, with the time. That returns a
    command; or None, having called `stop`, or to be asked at the next beat. At a fault it calls
    `on_fault` with the reason, and stops. If it is not `direct`, its commands go to another node,
    which drives.
    """

    def __init__(
        self, sampler: Sampler, decide: Decide, on_fault: Callable[[str], object], direct: bool
    ) -> None:
        layout = sampler.layout
        self.sampler, self.guard = sampler, live_guard(layout)
        self.period = 1 / (layout.robot.rate * self.guard.substeps)
        self.driving = False
        self.late = False
        """Whether this tick came after a stall of over half a step."""
        self.followed_until = math.inf
        """After `stop`: the time from which the robot is not known to have followed."""
        self._decide, self._on_fault = decide, on_fault
        feedback = feedback_of(layout)
        self._followers = [FollowWatch(layout, each) for each in feedback]
        self._jumps = [JumpWatch(layout, each) for each in feedback]
        self._looked = [-math.inf] * len(feedback)
        self._rivals = {spec.key: RivalWatch(spec.topic) for spec in layout.robot.action if direct}
        self._spared = self._nothing = np.zeros(len(layout.low), bool)
        """The coordinates that get no stop."""
        self._held: list[tuple[Channel, bytes]] = []
        self._pulses_left = 0
        self._beaten, self._last_look, self._grain = 0.0, -math.inf, math.inf

    @abstractmethod
    def now(self) -> float:
        """The robot's time."""

    @abstractmethod
    def steady(self) -> float:
        """Real time."""

    @abstractmethod
    def sources(self) -> Hashable:
        """Who publishes the state."""

    @abstractmethod
    def _problem(self) -> str | None:
        """Why the state or the watchdog cannot be trusted now."""

    @abstractmethod
    def _publish(self, channel: Channel, data: bytes) -> None: ...

    @abstractmethod
    def _hold(self, stops: list[bytes]) -> None:
        """Give the watchdog a stop for each entry of `action`; or with none, release it."""

    @abstractmethod
    def _restart_beats(self) -> None:
        """The next `beat` is to come one `period` from now."""

    def _on_start(self) -> None:  # noqa: B027
        """The guard has begun, and nothing has been sent yet."""

    def _on_sent(self) -> None:  # noqa: B027
        """A command that is no stop has been sent."""

    @property
    def is_simulated(self) -> bool:
        """Whether it may command nothing but a simulator."""
        return False

    def require_ready(self) -> None:
        if problem := self._problem() or self.rival():
            raise OtilError(problem)

    def rival(self) -> str | None:
        steady = self.steady()
        return next(filter(None, (each.problem(steady) for each in self._rivals.values())), None)

    def start(self, trained: dict[str, Any] | None = None) -> None:
        """`trained` is the robot file that a policy was trained with."""
        sampler, now = self.sampler, self.now()
        sampler.restart(now)
        in_force = sampler.command(now)
        for follower in self._followers:
            in_force[follower.doubted(in_force)] = np.nan
        self.guard.begin(sampler.readings, in_force, trained)
        for follower in self._followers:
            follower.begin(now, self.guard.last)
        self.driving, self.followed_until, self._pulses_left = True, math.inf, 0
        self._room = np.maximum(sampler.layout.excess(sampler.readings) + SLACK, 0)
        self._sources, self._started, self._step = self.sources(), now, -1
        self._spared, self._held, self._beaten = self._nothing, [], now
        self._hold([])
        self._on_start()
        self._restart_beats()
        self.beat()

    def beat(self) -> None:
        now = self._look_at_clock()
        stalled, self._beaten = now - self._beaten - self.period, now
        if not self._is_well():
            return
        substeps = self.guard.substeps
        behind = now - self._started - (self._step + 1) * substeps * self.period
        if behind > -0.25 * self.period:
            self.late = max(behind, stalled) > 0.5 * substeps * self.period + self._grain
            if (command := self._decide(now)) is None:
                return
            if self.late:  # The ticks move with it, so that the next step is whole.
                self._started += behind
                self._restart_beats()
            self._step += 1
            self.guard.aim(command, self.sampler.readings)
        # The substep follows from the time, so that a late timer does not stretch the step.
        beats = int((now - self._started) / self.period + 0.25)
        substep = min(max(beats - self._step * substeps, 0), substeps - 1)
        self._held = _encoded(self.guard.would_stop(now, substep))
        self._hold([data for _, data in self._held])
        if stall := self._stall():
            self._fail(stall)
            return
        self._send(_encoded(self.guard.send(substep, now)))
        self._on_sent()

    def _stall(self) -> str | None:
        """Why this beat may send nothing, if the process froze in the middle of it."""
        return None

    def _look_at_clock(self) -> float:
        """A simulated clock moves in grains, and one of those makes no tick late."""
        now = self.now()
        if now > self._last_look:
            self._grain = min(self._grain, now - self._last_look)
        self._last_look = now
        return now

    def _send(self, messages: list[tuple[Channel, bytes]]) -> None:
        # Entries that share a message give the same bytes.
        once = {(channel.topic, data): channel for channel, data in messages}
        for (_, data), channel in once.items():
            self._expect(channel, data)
            self._publish(channel, data)

    def _expect(self, channel: Channel, data: bytes) -> None:
        if rivals := self._rivals.get(channel.signal.spec.key):
            rivals.expect(data)

    def _is_well(self) -> bool:
        """Whether we are driving, and may go on."""
        if self.driving and self.sources() != self._sources:
            self._withdraw(CHANGED, wholly=self.is_simulated)
        if self.driving and (problem := self._problem()):
            self._fail(problem)
        if self.driving and (rival := self.rival()):
            self._withdraw(rival, wholly=False)
        return self.driving

    def _withdraw(self, why: str, wholly: bool) -> None:
        """The robot may be another's. A position holds unsaid, but a speed must be stopped."""
        self._spared = self.sampler.layout.is_position | wholly
        self._fail(why)

    def _fail(self, why: str) -> None:
        if self.driving:
            self._on_fault(why)
            self.stop()

    def pulse(self) -> None:
        if self.driving:
            self._is_well()
        elif self._pulses_left:
            self._repeat_stop()

    def hear(self, key: str, data: bytes) -> None:
        if key in self._rivals:
            self._rivals[key].hear(data, self.steady())
        self._look_at_clock()
        sampler = self.sampler
        for at, (follower, jumps) in enumerate(zip(self._followers, self._jumps, strict=True)):
            if key not in follower.feedback.keys:
                continue
            if jump := jumps.see(sampler.readings, sampler.freshness.last):
                breach = sampler.layout.breach(sampler.readings)
                self._fail(f"{jump}; a bound was reached: {breach}" if breach else jump)
            heard = float(sampler.freshness.last[follower.feedback.readings].min())
            if abs(heard - self._looked[at]) >= LOOK:
                self._looked[at] = heard
                self._look(follower, heard)

    def _look(self, follower: FollowWatch, now: float) -> None:
        readings = self.sampler.readings
        follower.see(now, readings, self.guard.last if self.driving else self.sampler.command(now))
        if self.driving and (fault := follower.fault()):
            # So that a controller that comes back does not find a distant target.
            ignored = self._nothing.copy()
            ignored[follower.feedback.commands] = True
            self.guard.let_go(readings, ignored & ~self.sampler.layout.is_gripper)
            self._fail(fault)

    def straying(self) -> str | None:
        """The bound that the robot has reached since `start`, or has gone further past."""
        layout, readings = self.sampler.layout, self.sampler.readings
        is_worse = self.driving and (layout.excess(readings) >= self._room).any()
        return layout.breach(readings) if is_worse else None

    def stop(self) -> None:
        """Stop the robot if we are driving it. Otherwise someone else may be: send nothing."""
        if self.driving:
            doubts = [each.moved_at for each in self._followers if each.unanswered or each.fault()]
            self.followed_until = min(doubts, default=math.inf)
            self.driving, self._pulses_left = False, STOPS + 1
            self._repeat_stop()

    def close(self) -> None:
        self.stop()

    @property
    def silent(self) -> bool:
        """Whether our last stop is well on its way, so that it cannot undo a reset."""
        return not (self.driving or self._pulses_left)

    def _repeat_stop(self) -> None:
        self._pulses_left -= 1
        if self._pulses_left:
            stops, sensed = _encoded(self.guard.stop(self.now())), self.sampler.layout.sensed
            self._send([each for each in stops if not self._spared[each[0].places[0] - sensed]])
        if self._pulses_left == 1 or self._spared.all():
            self._hold([])


def _encoded(messages: list[tuple[Channel, Any]]) -> list[tuple[Channel, bytes]]:
    return [(channel, channel.signal.kind.encode(message)) for channel, message in messages]
