"""What the episode cycle needs from those that it serves."""

from typing import Any, Protocol

from otil_ros.arrays import Floats
from otil_ros.control.outcome import Outcome
from otil_ros.robot.sampler import Transition


class Agent:
    """Chooses the commands, and takes the steps. Raising an OtilError disarms."""

    takes_late_steps = False
    """Whether it is given the steps that a stall has stretched."""

    def require(self) -> None:
        """Arming is about to be accepted."""

    def awaited(self, seconds: float) -> str | None:
        """What the next episode, having waited for `seconds`, still waits for."""
        return None

    def begin(self) -> dict[str, Any] | None:
        """An episode starts. Returns the robot file that the policy was trained with, if any."""
        return None

    def act(self, state: Floats) -> Floats | None:
        """The command for this tick, or None if there is none yet."""
        raise NotImplementedError

    def cut(self) -> None:
        """The robot has not done as was planned."""

    def on_step(self, transition: Transition, corrected: bool, now: float) -> None:
        """A step is over. It is `corrected` if a person chose its command."""

    def on_end(self, outcome: Outcome, why: str, followed: int) -> None:
        """The robot is stopped. It is known to have followed in the first `followed` steps."""


class ResetService(Protocol):
    def require(self) -> None:
        """Raise an OtilError if nothing serves it."""

    def call(self) -> None: ...

    def is_done(self) -> bool:
        """Whether the last call has succeeded. If it has failed, this raises an OtilError."""
