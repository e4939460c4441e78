"""Arming and the episode cycle, as one state machine."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.control.agent import Agent, ResetService
from otil_ros.control.drive import CHANGED, Decide, Drive
from otil_ros.control.homing import Homing
from otil_ros.control.outcome import Outcome
from otil_ros.control.takeover import Takeover
from otil_ros.errors import OtilError

STANDING = 5.0  # The most seconds for which the robot stands armed, except for the operator.
STOOD = f"it stood armed for over {STANDING:g} s"


class Phase(Enum):
    """Any phase may lead to DISARMED, which only `arm` leaves.

    DISARMED > IDLE > WAITING > HOMING > CALLING > OPERATOR > SETTLING > RUNNING > IDLE
                                 (those that the robot file's `reset` asks for)   <> PAUSED
    """

    DISARMED = "disarmed"
    IDLE = "armed"
    WAITING = "stopping"
    HOMING = "moving home"
    CALLING = "calling the reset"
    OPERATOR = "waiting for the operator: call otil/ready"
    SETTLING = "settling"
    RUNNING = "driving"
    PAUSED = "paused"


class Cycle:
    """Its owner calls `poll` often, and `check_bounds` after each message of the state."""

    def __init__(
        self,
        agent: Agent,
        make_drive: Callable[[Decide, Callable[[str], object]], Drive],
        service: ResetService | None = None,
        log: Callable[[str], object] = lambda text: None,
    ) -> None:
        self.phase, self.why = Phase.DISARMED, "not armed yet"
        self.episode = 0
        self.drive = make_drive(self._decide, self.disarm)
        self._agent, self._service, self._log = agent, service, log
        self._sampler, self._layout = self.drive.sampler, self.drive.sampler.layout
        self._robot, reset = self._layout.robot, self._layout.robot.reset
        self.takeover = Takeover(self._layout)
        self._homing = Homing(self._layout) if reset and reset.home else None
        wanted = {
            Phase.HOMING: self._homing,
            Phase.CALLING: service,
            Phase.OPERATOR: reset and reset.operator,
            Phase.SETTLING: reset,
        }
        self._order = [Phase.WAITING, *filter(wanted.__getitem__, wanted), Phase.RUNNING]
        self._awaited: str | None = None
        self._ends: list[float] = []

    @property
    def armed(self) -> bool:
        return self.phase is not Phase.DISARMED

    @property
    def in_episode(self) -> bool:
        return self.phase in (Phase.RUNNING, Phase.PAUSED)

    @property
    def index(self) -> int:
        """The steps that this episode has had."""
        return len(self._ends)

    @property
    def doing(self) -> str:
        phase = self.phase
        if phase is Phase.DISARMED:
            return f"disarmed: {self.why}"
        if phase is Phase.RUNNING and self.takeover.active:
            return "taken over"
        if phase in self._order[:-1]:
            return f"resetting: {(phase is Phase.WAITING and self._awaited) or phase.value}"
        return phase.value

    def arm(self) -> None:
        if self.armed:
            raise OtilError("it is already armed")
        self._sources = self.drive.sources()
        self.drive.require_ready()
        if self._service:
            self._service.require()
        self._agent.require()
        self._enter(Phase.IDLE)

    def disarm(self, why: str) -> None:
        if self.armed:
            self.why = why
            self._leave(Phase.DISARMED, Outcome.STOPPED, why)
            self._log(f"disarmed: {why}")

    def next_episode(self) -> None:
        """End this episode, if there is one, and go through the reset to the next."""
        if self.in_episode:
            self._leave(Phase.IDLE, Outcome.STOPPED, "reset")
        if self.phase is Phase.IDLE:
            self._enter(Phase.WAITING)
            self.poll()

    def ready(self) -> None:
        if self.phase is not Phase.OPERATOR:
            raise OtilError("it is not waiting for the operator")
        self._advance()

    def judge(self, outcome: Outcome, why: str = "") -> str:
        if not self.in_episode:
            raise OtilError("no episode is running")
        if self.phase is Phase.RUNNING:
            self._close_step(self.drive.now())
        why = why or f"the episode was called a {outcome.name.lower()}"
        if self.in_episode:
            self._leave(Phase.IDLE, outcome, why)
        return why

    def pause(self, away: float = 0.0) -> None:
        """Stop the robot, and keep the episode. The owner has been gone for `away` seconds."""
        if away > STANDING:
            self.disarm(STOOD)
        elif self.phase is Phase.RUNNING:
            self.drive.stop()
            self._enter(Phase.PAUSED)

    def resume(self) -> None:
        """Go on from rest."""
        if self.phase is Phase.PAUSED:
            with self._disarming():
                self._require_start()
                self._drive_on()

    def check_bounds(self) -> None:
        if self.phase is Phase.RUNNING and (breach := self._layout.breach(self._sampler.readings)):
            self.judge(Outcome.FAILURE, f"a bound was reached: {breach}")
        elif self.phase is Phase.HOMING and (breach := self.drive.straying()):
            self.disarm(f"a bound was reached on the way home: {breach}")

    def poll(self) -> None:
        """Take the reset further, and disarm if a phase has lasted too long."""
        if self.phase in (Phase.DISARMED, Phase.RUNNING):
            return
        with self._disarming():
            if not self.drive.driving and self.drive.sources() != self._sources:
                raise OtilError(CHANGED)
            seconds = self.drive.steady() - self._entered
            if seconds > self._allowed():
                raise OtilError(self._overdue())
            if self._is_over(seconds) and self.armed:  # A look at the clock can disarm.
                self._advance()

    def _allowed(self) -> float:
        reset = self._robot.reset
        if reset and self.phase in (Phase.HOMING, Phase.CALLING, Phase.SETTLING):
            return reset.timeout + reset.settle * (self.phase is Phase.SETTLING)
        return np.inf if self.phase is Phase.OPERATOR else STANDING

    def _overdue(self) -> str:
        if self.phase in (Phase.IDLE, Phase.PAUSED):
            return STOOD
        if self.phase is Phase.WAITING and self._awaited:
            return f"it was {self._awaited} for {STANDING:g} s"
        return f"the reset did not finish in time: it was {self.phase.value}"

    def _is_over(self, seconds: float) -> bool:
        drive, reset = self.drive, self._robot.reset
        if self.phase is Phase.WAITING:
            self._awaited = self._agent.awaited(seconds)
            return not (reset and (self._awaited or not drive.silent))
        if self.phase is Phase.CALLING and self._service:
            return self._service.is_done()
        if self.phase is Phase.SETTLING and reset:
            # The operator or the service may have just moved the robot with commands of their own.
            is_quiet = not drive.rival() or seconds > reset.settle + STANDING / 2
            return drive.now() > self._entered_at + reset.settle and is_quiet
        return self.phase is Phase.HOMING and drive.silent

    def _advance(self) -> None:
        phase = self._order[self._order.index(self.phase) + 1]
        if phase is Phase.RUNNING:
            self._require_start()
            self._trained = self._agent.begin()
            self.episode, self._ends = self.episode + 1, []
            self._lost = self._spoiled = 0
            self.takeover.begin()
            self._drive_on()
            return
        self._enter(phase)
        if phase is Phase.HOMING:
            self.drive.require_ready()
            self.takeover.begin()
            self.drive.start()
        elif phase is Phase.CALLING and self._service:
            self._service.call()
        elif phase is Phase.OPERATOR:
            self._log(phase.value)

    def _require_start(self) -> None:
        if self.drive.sources() != self._sources:
            raise OtilError(CHANGED)
        self.drive.require_ready()
        if breach := self._layout.breach(self._sampler.readings):
            raise OtilError(breach)

    def _drive_on(self) -> None:
        self._enter(Phase.RUNNING)
        self._step_is_open = True
        self.drive.start(self._trained)

    def _enter(self, phase: Phase) -> None:
        self.phase, self._entered = phase, self.drive.steady()
        if phase is Phase.SETTLING:
            self._entered_at = self.drive.now()

    def _leave(self, phase: Phase, outcome: Outcome, why: str) -> None:
        was_in_episode = self.in_episode
        self._enter(phase)
        self.drive.stop()
        if was_in_episode:
            self._agent.on_end(outcome, why, bisect_right(self._ends, self.drive.followed_until))

    @contextmanager
    def _disarming(self) -> Iterator[None]:
        try:
            yield
        except OtilError as error:
            self.disarm(str(error))

    def _decide(self, now: float) -> Floats | None:
        last, command = self.drive.guard.last, None
        if self.phase is Phase.RUNNING:
            with self._disarming():
                command = self._tick(now)
        elif self._homing and (command := self._homing.command(last)) is None:
            self.drive.stop()
        if command is None:
            return None
        command = self.takeover.choose(command, last, now)
        if self.takeover.active and self.phase is Phase.RUNNING:
            self._agent.cut()
        return command

    def _tick(self, now: float) -> Floats | None:
        if self.drive.late and not self._agent.takes_late_steps:
            # This step is too long, and the next starts from messages that waited as we did.
            self._spoiled = 2
            self._agent.cut()
        self._close_step(now)
        if (state := self._sampler.state) is None:
            raise OtilError(self._sampler.problem(now) or "the state is stale")
        if self.index == self._robot.steps:
            self._leave(Phase.IDLE, Outcome.TIMEOUT, "the episode reached its horizon")
            return None
        if self._lost > max(self._robot.steps, 10):
            raise OtilError("most ticks come late: the computer is too busy for this `rate`")
        if (command := self._agent.act(state)) is not None:
            if not np.isfinite(command).all():
                raise OtilError("the policy gave a NaN")
            self._step_is_open = True
        return command

    def _close_step(self, now: float) -> None:
        was_open, self._step_is_open = self._step_is_open, False
        if not (was_open and (step := self._sampler.tick(now, self.drive.guard.sent))):
            return
        if self._spoiled:
            self._spoiled, self._lost = self._spoiled - 1, self._lost + 1
        else:
            self._agent.on_step(step, self.takeover.active, now)
            self._ends.append(now)
