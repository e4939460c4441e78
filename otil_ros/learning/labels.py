"""The ways of labelling episodes with rewards, each in [0, 1]."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from otil_ros.arrays import Floats
from otil_ros.episodes.episode import Episode
from otil_ros.learning.decisions import Decisions
from otil_ros.learning.networks import MLP, Trained
from otil_ros.learning.replay import Replay
from otil_ros.learning.settings import Settings
from otil_ros.policy.units import Units
from otil_ros.rewards.objective import Objective


class Labels(ABC):
    def __init__(self, objective: Objective, units: Units, settings: Settings, device: str) -> None:
        self.objective, self.settings, self.device = objective, settings, device

    @abstractmethod
    def demo(self, decisions: Decisions, finished: Floats, earned: float) -> Floats:
        """`earned` is the mean of PWIL's latest rewards, as a share of alpha."""

    @abstractmethod
    def experience(self, episode: Episode, decisions: Decisions) -> Floats:
        """`episode.rewards` are PWIL's."""

    def learn(self, replay: Replay, before: int, after: int) -> bool:
        """Called as the updates go from `before` to `after`. True if all must be relabelled."""
        return False

    def tensors(self) -> dict[str, Tensor]:
        """All that a checkpoint must hold."""
        return {}


class PWILLabels(Labels):
    """The demos' label stays ahead of the policy. Were it overtaken, the demos would repel."""

    def demo(self, decisions: Decisions, finished: Floats, earned: float) -> Floats:
        return np.maximum(earned + self.settings.demo_lead * (1 - earned), finished)

    def experience(self, episode: Episode, decisions: Decisions) -> Floats:
        assert episode.rewards is not None
        return episode.rewards / self.objective.alpha


class SQILLabels(Labels):
    """Reddy et al., arXiv 1905.11108. A person's corrections count as demos."""

    def demo(self, decisions: Decisions, finished: Floats, earned: float) -> Floats:
        return np.ones(len(finished))

    def experience(self, episode: Episode, decisions: Decisions) -> Floats:
        return episode.corrected.astype(np.float64)


class GAILLabels(Labels):
    """The chance that a step is a demo's, by a discriminator (Ho and Ermon, arXiv 1606.03476)."""

    EVERY, UPDATES = 2000, 100  # Trained so seldom, it stays soft enough to learn from.
    RATE = 3e-4

    def __init__(self, objective: Objective, units: Units, settings: Settings, device: str) -> None:
        super().__init__(objective, units, settings, device)
        self._state = len(units.mean)
        sizes = (self._state + len(units.span), settings.hidden, settings.hidden, 1)
        self._discriminator = Trained(MLP(*sizes), device)

    def _logits(self, states: Tensor, actions: Tensor) -> Tensor:
        pairs = torch.cat([states[:, : self._state], actions], dim=1)
        return self._discriminator.network(pairs).flatten()

    def _chances(self, decisions: Decisions) -> Floats:
        states, actions = (
            torch.as_tensor(each, dtype=torch.float32, device=self.device)
            for each in (decisions.observations[:-1], decisions.actions)
        )
        return self._logits(states, actions).sigmoid().double().numpy(force=True)

    def demo(self, decisions: Decisions, finished: Floats, earned: float) -> Floats:
        return self._chances(decisions)

    def experience(self, episode: Episode, decisions: Decisions) -> Floats:
        return self._chances(decisions)

    def learn(self, replay: Replay, before: int, after: int) -> bool:
        rounds = (after - 1) // self.EVERY - (before - 1) // self.EVERY
        size = self.settings.batch
        is_demo = (torch.arange(size, device=self.device) < size // 2).float()
        for _ in range(rounds * self.UPDATES):
            batch = replay.sample(size, size // 2)
            logits = self._logits(batch.states, batch.actions)
            loss = functional.binary_cross_entropy_with_logits(logits, is_demo)
            self._discriminator.step(loss, self.RATE)
        return rounds > 0

    def tensors(self) -> dict[str, Tensor]:
        return self._discriminator.tensors("discriminator")
