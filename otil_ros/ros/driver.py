"""The cycle of arming, resetting and driving, for the bridge and the live environment alike."""

from functools import partial
from typing import Any

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.control.takeover import Takeover
from otil_ros.episodes.episode import Outcome
from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout
from otil_ros.robot.sampler import Transition
from otil_ros.ros.base import OtilNode
from otil_ros.ros.commander import Commander
from otil_ros.ros.listener import Listener
from otil_ros.ros.reset import Reset


class Driver(OtilNode):
    """Disarmed, idle, resetting, or running an episode. A subclass supplies the wishes."""

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self.layout = Layout(self.robot)
        self.armed, self.why = False, "not armed yet"
        self.wanted = False
        """Whether an episode is to start, after the reset."""
        self.running = False
        self.episode = self.index = 0
        self._commander: Commander | None = None
        self._reset: Reset | None = None
        self._listener = Listener(self, self.layout, self._clock_jumped, self._check_bounds)
        self._sampler = self._listener.sampler
        self._takeover = Takeover(self.layout)
        try:
            self._commander = Commander(self, self._listener, self._decide, self.disarm)
        except OtilError as error:  # The file lacks a limit: stay up, and say so when asked to arm.
            self.why = str(error)
            self.get_logger().warning(f"cannot arm: {error}")
        if self._commander and self.robot.reset:
            self._reset = Reset(self, self.robot.reset, self._commander)
        for entry, topic in enumerate(self.robot.takeover.topic if self.robot.takeover else []):
            self._listener.follow(topic, self.robot.action[entry].type, partial(self._heed, entry))
        self.every(0.02, self._prepare)
        self.serve("otil/arm", self.arm)
        self.serve("otil/disarm", lambda: self.disarm("asked to"))
        self.serve("otil/success", lambda: self._judge(Outcome.SUCCESS))
        self.serve("otil/failure", lambda: self._judge(Outcome.FAILURE))

    def awaited(self) -> str | None:
        """What the next reset waits for, if anything."""
        return None

    def on_begin(self) -> None:
        """An episode is about to start. Raising an OtilError prevents it."""

    def wish(self, state: Floats) -> Floats | None:
        """The command to wish for at this tick, or None if there is none yet."""
        raise NotImplementedError

    def on_step(self, transition: Transition, corrected: bool, now: float) -> None:
        """Step `index` is over."""

    def on_end(self, outcome: Outcome, why: str) -> None:
        """The episode is over, and the robot stopped."""

    def arm(self) -> str:
        if self._commander is None:
            raise OtilError(self.why)
        if self.armed:
            raise OtilError("it is already armed")
        self._commander.require_ready()
        if self._reset:
            self._reset.require()
        self.armed = True
        return "armed"

    def disarm(self, why: str) -> str:
        was_armed, self.armed, self.wanted = self.armed, False, False
        self.end(Outcome.STOPPED, why)
        if self._reset:
            self._reset.abandon()
        if was_armed:
            self.why = why
            self.get_logger().info(f"disarmed: {why}")
        return "disarmed"

    def end(self, outcome: Outcome, why: str) -> None:
        if self._commander:
            self._commander.stop()
        if self.running:
            self.running = False
            self.on_end(outcome, why)

    def _prepare(self) -> None:
        if not (self.wanted and self._commander):
            return
        try:
            reset = self._reset
            is_due = reset and (reset.stage or (self._commander.silent and not self.awaited()))
            if not reset or (is_due and reset.poll()):
                self._begin()
        except OtilError as error:
            self.disarm(str(error))

    def _require_start(self) -> None:
        assert self._commander
        self._commander.require_ready()
        if breach := self.layout.breach(self._sampler.readings):
            raise OtilError(breach)

    def _begin(self) -> None:
        assert self._commander
        self._require_start()
        self.on_begin()
        self.episode, self.index = self.episode + 1, 0
        self.wanted, self.running, self._step_is_open = False, True, True
        self._takeover.begin()
        self._commander.start()

    def _decide(self, now: float) -> Floats | None:
        assert self._commander
        wish = self._reset.wish() if self._reset and not self.running else self._tick(now)
        return (
            wish if wish is None else self._takeover.choose(wish, self._commander.guard.last, now)
        )

    def _tick(self, now: float) -> Floats | None:
        self._close_step(now)
        if (state := self._sampler.state) is None:
            self.disarm(self._sampler.problem(now) or "the state is stale")
        elif self.index == self.robot.steps:
            self.end(Outcome.TIMEOUT, "the episode reached its horizon")
        elif (wish := self.wish(state)) is not None:
            if np.isfinite(wish).all():
                self._step_is_open = True
                return wish
            self.disarm("the policy gave a NaN")
        return None

    def _close_step(self, now: float) -> None:
        assert self._commander
        if self._step_is_open and (step := self._sampler.tick(now, self._commander.guard.sent)):
            self.on_step(step, self._takeover.active, now)
            self.index += 1
        self._step_is_open = False

    def _heed(self, entry: int, data: bytes) -> None:
        message = self.layout.action[entry].signal.kind.decode(data)
        self._takeover.hear(entry, message, self.now())

    def _clock_jumped(self, jump: str) -> None:
        if self.wanted or (self._commander and self._commander.driving):
            self.disarm(jump)

    def _check_bounds(self, key: str, data: bytes) -> None:
        if not (self._commander and self._commander.driving):
            return
        if self.running and (breach := self.layout.breach(self._sampler.readings)):
            self._judge(Outcome.FAILURE, f"a bound was reached: {breach}")
        elif not self.running and (breach := self._commander.straying()):
            self.disarm(f"a bound was reached on the way home: {breach}")

    def _judge(self, outcome: Outcome, why: str = "") -> str:
        if not self.running:
            raise OtilError("no episode is running")
        self._close_step(self.now())
        why = why or f"the episode was called a {outcome.name.lower()}"
        self.end(outcome, why)
        return why

    def status(self) -> tuple[bool, str, dict[str, Any]]:
        doing = "armed" if self.armed else f"disarmed: {self.why}"
        if self.running:
            doing = "taken over" if self._takeover.active else "driving"
        elif self.wanted and self._reset:
            doing = f"resetting: {self._reset.stage or self.awaited() or 'stopping'}"
        figures = {"armed": self.armed, "episode": self.episode, "step": self.index}
        return self._listener.status(doing, figures)

    def close(self) -> None:
        try:
            self.disarm("the node is ending")
        finally:
            if self._commander:
                self._commander.close()
