"""Publishes what the guard lets through, on time."""

import time
from collections.abc import Callable

import numpy as np
from rclpy.duration import Duration

from otil_ros.arrays import Floats
from otil_ros.control.guard import Guard
from otil_ros.ros.base import OtilNode
from otil_ros.ros.listener import Listener
from otil_ros.ros.watchdog import STOP_SECONDS, STOPS, Watchdog

SLACK = 0.01  # On the way back from a bound, a reading may first go this much further past it.


class Commander:
    """The only way by which a node commands a robot.

    Between `start` and `stop` it calls `decide` at each tick, with the time. That returns a wish;
    or None, having called `stop`, or to be asked again. If the state goes stale or the watchdog
    fails, it calls `on_fault` with the reason, and that must call `stop`.

    `topics` replace the robot file's command topics.
    """

    def __init__(
        self,
        node: OtilNode,
        listener: Listener,
        decide: Callable[[float], Floats | None],
        on_fault: Callable[[str], object],
        topics: list[str] | None = None,
    ) -> None:
        self._layout = listener.sampler.layout
        self.guard = Guard(self._layout)
        self.driving = False
        self._node, self._listener, self._decide, self._on_fault = node, listener, decide, on_fault
        specs = node.robot.action
        names = topics or [spec.topic for spec in specs]
        self._publishers = {
            spec.topic: node.publisher(spec.type, name, 1)
            for spec, name in zip(specs, names, strict=True)
        }
        whole = [(self._publishers[spec.topic].topic_name, spec.type) for spec in specs]
        self._watchdog = Watchdog(whole, node.get_namespace())
        self._watchdog.wait_until_ready(self._subscribers)
        self._period = 1 / (node.robot.rate * self.guard.substeps)
        self._timer = node.ticker(self._period, self._beat)
        self._pulse = node.every(STOP_SECONDS, self._watch)
        self._stops_left = 0
        self._timer.cancel()
        self._pulse.cancel()

    def _subscribers(self) -> list[int]:
        return [publisher.get_subscription_count() for publisher in self._publishers.values()]

    def require_ready(self) -> None:
        self._listener.require_state()
        self._watchdog.require(self._subscribers())

    def start(self) -> None:
        sampler, now = self._listener.sampler, self._listener.now()
        sampler.restart(now)
        self.guard.begin(sampler.readings, sampler.command(now))
        self.driving, self._stops_left = True, 0
        self._room = np.maximum(self._layout.excess(sampler.readings) + SLACK, 0)
        self._started, self._step = now, -1
        self._watchdog.release()
        self._timer.reset()
        self._pulse.reset()
        self._beat()

    def ask_again(self) -> None:
        """A wish has come after its tick. If over half a step late, the ticks move with it."""
        rate = self._node.robot.rate
        late = self._listener.now() - self._started - (self._step + 1) / rate
        if late > 0.5 / rate:
            self._started += late
            self._timer.reset()
        self._beat()

    def _beat(self) -> None:
        now = self._listener.now()
        if self.driving and (problem := self._watchdog.problem()):
            self._on_fault(problem)
        if not self.driving:
            return
        # The substep follows from the time, so that a late timer does not stretch the step.
        step, substep = divmod(
            int((now - self._started) / self._period + 0.25), self.guard.substeps
        )
        if step > self._step:
            if (wish := self._decide(now)) is None:
                return
            self._step = step
            self.guard.aim(wish, self._listener.sampler.readings)
        stops = self.guard.would_stop(now, substep)
        self._watchdog.hold([channel.signal.kind.encode(message) for channel, message in stops])
        for channel, message in self.guard.send(substep, now):
            self._publishers[channel.topic].publish(channel.signal.kind.encode(message))

    def _watch(self) -> None:
        if not self.driving:
            self._repeat_stop()
        elif problem := self._listener.problem() or self._watchdog.problem():
            self._on_fault(problem)
        else:
            self._watchdog.feed()

    def straying(self) -> str | None:
        """The bound that the robot has reached since `start`, or has gone further past."""
        readings = self._listener.sampler.readings
        is_worse = self.driving and (self._layout.excess(readings) >= self._room).any()
        return self._layout.breach(readings) if is_worse else None

    def stop(self) -> None:
        """Stop the robot if we are driving it. Otherwise someone else may be: send nothing."""
        if self.driving:
            self.driving, self._stops_left = False, STOPS
            self._repeat_stop()
            self._timer.cancel()
            self._pulse.reset()

    @property
    def silent(self) -> bool:
        """Whether our last stop is well on its way, so that it cannot undo a reset."""
        return not self.driving and self._pulse.is_canceled()

    def _repeat_stop(self) -> None:
        if not self._stops_left:
            self._pulse.cancel()
            return
        self._stops_left -= 1
        for channel, message in self.guard.stop(self._node.now()):
            self._publishers[channel.topic].publish(channel.signal.kind.encode(message))
        if not self._stops_left:
            self._watchdog.release()

    def close(self) -> None:
        """Stop, and see the stop delivered before the process ends."""
        self.stop()
        while self._stops_left:
            time.sleep(STOP_SECONDS)
            self._repeat_stop()
        for publisher in self._publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=1))
        self._watchdog.close()
