"""An episode, as every source gives it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.robot.sampler import Transition


class Outcome(IntEnum):
    """How an episode ended. Only a success and a failure are terminal."""

    TIMEOUT = 1
    SUCCESS = 2
    FAILURE = 3
    STOPPED = 4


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
    """What the reward node paid, if it scored the episode live."""

    @classmethod
    def of(cls, steps: Sequence[Transition], outcome: Outcome = Outcome.TIMEOUT) -> "Episode":
        states, actions, next_states = (np.array(part) for part in zip(*steps, strict=True))
        return cls(states, actions, next_states, outcome)

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, steps: slice) -> "Episode":
        return replace(
            self,
            states=self.states[steps],
            actions=self.actions[steps],
            next_states=self.next_states[steps],
            rewards=None if self.rewards is None else self.rewards[steps],
        )

    @property
    def atoms(self) -> Floats:
        return np.hstack([self.states, self.actions])
