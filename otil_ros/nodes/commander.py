"""Publishes what the guard lets through, on time."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.duration import Duration

from otil_ros.arrays import Floats
from otil_ros.nodes.base import OtilNode
from otil_ros.nodes.listener import Listener
from otil_ros.robot.guard import Guard
from otil_ros.robot.layout import Channel

STOP_REPEATS, STOP_SECONDS = 2, 0.02  # A controller that subscribes best-effort can lose one.


class Commander:
    """The only way by which a node commands a robot.

    Between `start` and `stop` it calls `decide` at each tick, with the time. That returns a wish,
    or calls `stop` and returns None.
    """

    def __init__(
        self, node: OtilNode, listener: Listener, decide: Callable[[float], Floats | None]
    ) -> None:
        self.guard = Guard(listener.sampler.layout)
        self.driving = False
        self._node, self._listener, self._decide = node, listener, decide
        self._publishers = {
            spec.topic: node.publisher(spec.type, spec.topic, 1) for spec in node.robot.action
        }
        self._period = 1 / (node.robot.rate * self.guard.substeps)
        self._timer = node.ticker(self._period, self._beat)
        self._echo = node.every(STOP_SECONDS, self._repeat_stop)
        self._repeats = 0
        self._timer.cancel()
        self._echo.cancel()

    def start(self) -> None:
        sampler, now = self._listener.sampler, self._listener.now()
        sampler.restart(now)
        self.guard.begin(sampler.readings, sampler.command(now))
        self.driving, self._repeats = True, 0
        self._started, self._step = now, -1
        self._timer.reset()
        self._beat()

    def _beat(self) -> None:
        now = self._listener.now()
        if not self.driving:
            return
        # The substep follows from the time, so that a late timer does not stretch the step.
        step, substep = divmod(
            int((now - self._started) / self._period + 0.25), self.guard.substeps
        )
        if step > self._step:
            self._step = step
            if (wish := self._decide(now)) is None:
                return
            self.guard.aim(wish, self._listener.sampler.readings)
        self._publish(self.guard.send(substep, now))

    def stop(self) -> None:
        """Stop the robot if we are driving it. Otherwise someone else may be: send nothing."""
        if self.driving:
            self.driving, self._repeats = False, STOP_REPEATS + 1
            self._repeat_stop()
            self._timer.cancel()
            self._echo.reset()

    @property
    def silent(self) -> bool:
        """Whether our last stop is well on its way, so that it cannot undo a reset."""
        return not self.driving and self._echo.is_canceled()

    def _repeat_stop(self) -> None:
        if self._repeats:
            self._repeats -= 1
            self._publish(self.guard.stop(self._node.now()))
        else:
            self._echo.cancel()

    def close(self) -> None:
        """Stop, and see the stop delivered before the process ends."""
        self.stop()
        while self._repeats:
            time.sleep(STOP_SECONDS)
            self._repeat_stop()
        for publisher in self._publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=1))

    def _publish(self, messages: list[tuple[Channel, Any]]) -> None:
        for channel, message in messages:
            self._publishers[channel.topic].publish(channel.signal.kind.encode(message))
