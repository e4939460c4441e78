"""The ways of labelling episodes with rewards, each in [0, 1]."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor

from otil_ros.arrays import Floats
from otil_ros.episodes.episode import Episode
from otil_ros.learning.adam import Adam
from otil_ros.learning.networks import Network
from otil_ros.learning.replay import Replay
from otil_ros.learning.settings import Settings
from otil_ros.policy.policy import Units
from otil_ros.rewards.objective import Objective


class Labels(ABC):
    def __init__(self, objective: Objective, units: Units, settings: Settings, device: str) -> None:
        self.objective, self.units, self.settings, self.device = objective, units, settings, device

    @abstractmethod
    def demo(self, episode: Episode, earned: float) -> Floats:
        """`earned` is the mean of PWIL's latest rewards, as a share of alpha."""

    @abstractmethod
    def experience(self, episode: Episode) -> Floats:
        """`episode.rewards` are PWIL's."""

    def learn(self, replay: Replay, before: int, after: int) -> bool:
        """Called as the steps taken go from `before` to `after`. True if all must be relabelled."""
        return False

    def tensors(self) -> list[Tensor]:
        """All that a checkpoint must hold."""
        return []


class PWILLabels(Labels):
    """The demos' label stays ahead of the policy. Were it overtaken, the demos would repel."""

    def demo(self, episode: Episode, earned: float) -> Floats:
        return np.full(len(episode), earned + self.settings.demo_lead * (1 - earned))

    def experience(self, episode: Episode) -> Floats:
        assert episode.rewards is not None
        return episode.rewards / self.objective.alpha


class SQILLabels(Labels):
    """Reddy et al., arXiv 1905.11108. A person's corrections count as demos."""

    def demo(self, episode: Episode, earned: float) -> Floats:
        return np.ones(len(episode))

    def experience(self, episode: Episode) -> Floats:
        return episode.corrected.astype(np.float64)


class GAILLabels(Labels):
    """The chance that a step is a demo's, by a discriminator (Ho and Ermon, arXiv 1606.03476)."""

    EVERY, UPDATES = 1000, 50  # Trained so seldom, it stays soft enough to learn from.
    RATE = 3e-4

    def __init__(self, objective: Objective, units: Units, settings: Settings, device: str) -> None:
        super().__init__(objective, units, settings, device)
        sizes = (len(units.mean) + len(units.span), settings.hidden, 1)
        self._network = Network(sizes, True, device)
        self._adam = Adam(self._network)

    def demo(self, episode: Episode, earned: float) -> Floats:
        return self.experience(episode)

    def experience(self, episode: Episode) -> Floats:
        pairs = [
            self.units.inputs(episode.states),
            self.units.actions(episode.actions, episode.states),
        ]
        inputs = torch.as_tensor(np.hstack(pairs), dtype=torch.float32, device=self.device)
        return self._network.forward(inputs).sigmoid().flatten().cpu().double().numpy()

    def learn(self, replay: Replay, before: int, after: int) -> bool:
        rounds, size = after // self.EVERY - before // self.EVERY, self.settings.batch
        for _ in range(rounds * self.UPDATES):
            batch = replay.sample(size, size // 2)
            errors = self._network.forward(batch.pairs).sigmoid_()
            errors[: batch.demos] -= 1
            self._network.backward(errors)
            self._adam.step(self.RATE)
        return rounds > 0

    def tensors(self) -> list[Tensor]:
        return self._adam.tensors
