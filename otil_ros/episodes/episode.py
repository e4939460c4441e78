"""An episode, as every source gives it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from otil_ros.arrays import Floats, Mask
from otil_ros.control.outcome import Outcome as Outcome
from otil_ros.errors import readable
from otil_ros.robot.sampler import Transition


@dataclass(frozen=True)
class Timeline:
    """Where in its bag an episode lay, and how its messages came. All is in seconds."""

    start: float
    rates: dict[str, float]
    gaps: dict[str, float]
    """The longest silence on each topic."""
    absent: tuple[str, ...] = ()
    """The topics on which the bag has no message at all."""

    @classmethod
    def of(cls, starts: Floats, period: float, arrivals: dict[str, Floats]) -> "Timeline":
        first, end = float(starts[0]), float(starts[-1]) + period
        during = {key: t[slice(*np.searchsorted(t, [first, end]))] for key, t in arrivals.items()}
        rates = {key: len(times) / (end - first) for key, times in during.items()}
        gaps = {k: float(np.diff(t, prepend=first, append=end).max()) for k, t in during.items()}
        return cls(first, rates, gaps, tuple(key for key, t in arrivals.items() if not len(t)))


@dataclass(frozen=True)
class Episode:
    states: Floats
    actions: Floats
    next_states: Floats
    outcome: Outcome = Outcome.TIMEOUT
    name: str = ""
    notes: tuple[str, ...] = ()
    """What a user should know of how it was read: holes, trimming, bad messages."""
    rewards: Floats | None = None
    """What PWIL paid, if the episode was scored as it ran."""
    policy: int | None = None
    """The version of the policy that drove, if one did."""
    corrections: Mask | None = None
    """The steps at which a person had taken over from the policy."""
    timeline: Timeline | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", readable(self.name))

    @classmethod
    def of(cls, steps: Sequence[Transition], outcome: Outcome = Outcome.TIMEOUT) -> "Episode":
        states, actions, next_states = (np.array(part) for part in zip(*steps, strict=True))
        return cls(states, actions, next_states, outcome)

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, steps: slice) -> "Episode":
        keeps_end = len(self) - 1 in range(len(self))[steps]
        return replace(
            self,
            outcome=self.outcome if keeps_end else Outcome.TIMEOUT,
            states=self.states[steps],
            actions=self.actions[steps],
            next_states=self.next_states[steps],
            rewards=None if self.rewards is None else self.rewards[steps],
            corrections=None if self.corrections is None else self.corrections[steps],
        )

    @property
    def corrected(self) -> Mask:
        return np.zeros(len(self), bool) if self.corrections is None else self.corrections

    @property
    def atoms(self) -> Floats:
        return np.hstack([self.states, self.actions])
