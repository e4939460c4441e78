"""A method is two plug-ins: how episodes are labelled, and how the networks are updated."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.demos.episode import Episode
from otil_ros.demos.objective import Objective
from otil_ros.learning.replay import Replay
from otil_ros.learning.settings import Settings
from otil_ros.learning.td3 import TD3


class Labels(Protocol):
    """Gives each step a reward in [0, 1]."""

    def demo(self, episode: Episode) -> Floats: ...

    def experience(self, episode: Episode) -> Floats: ...


class Updates(Protocol):
    def start(self, replay: Replay) -> None:
        """Learn what can be learned before any experience."""

    def update(self, replay: Replay) -> None: ...

    def weights(self, averaged: bool) -> list[tuple[Floats, Floats]]:
        """The layers of a `Policy`: the newest, or their running average."""


@dataclass(frozen=True)
class PWILLabels:
    objective: Objective
    settings: Settings

    def demo(self, episode: Episode) -> Floats:
        return np.full(len(episode), self.settings.demo_reward)

    def experience(self, episode: Episode) -> Floats:
        paid = self.objective.rewards(episode) if episode.rewards is None else episode.rewards
        return paid / self.objective.alpha


@dataclass(frozen=True)
class Method:
    labels: Callable[[Objective, Settings], Labels]
    updates: Callable[[int, int, Settings, str], Updates]


METHODS = {"pwil": Method(PWILLabels, TD3)}
