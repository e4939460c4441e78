"""Soft actor-critic (Haarnoja et al., arXiv 1812.05905)."""

import math

import torch
from torch import Tensor

from otil_ros.learning.replay import Batch
from otil_ros.learning.settings import Settings
from otil_ros.learning.updates import ActorCritic
from otil_ros.policy.policy import LOG_STD, Policy


class SAC(ActorCritic):
    """The actor gives a mean and a log deviation. The temperature seeks `entropy`."""

    exploring_head = "gaussian"
    outputs_per_action = 2

    def __init__(self, policy: Policy, settings: Settings, device: str) -> None:
        super().__init__(policy, settings, device)
        self._temperature = torch.tensor(settings.temperature, device=device)

    def tensors(self) -> dict[str, Tensor]:
        return super().tensors() | {"temperature": self._temperature}

    def _sample(self, states: Tensor, planned: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Actions, their log densities, and how far the log deviations are out of their range."""
        mean, raw = self.actor.network(self.seen(states, planned)).chunk(2, dim=1)
        log_std, draws = raw.clamp(*LOG_STD), torch.randn_like(mean)
        squashed = (mean + log_std.exp() * draws).tanh()
        slopes = (1 + 1e-6 - squashed.square()).log()
        densities = -(draws.square() / 2 + log_std + slopes + math.log(math.tau) / 2)
        return planned + squashed, densities.sum(dim=1, keepdim=True), raw - log_std

    def update(self, batch: Batch, count: int) -> None:
        settings = self.settings
        with torch.no_grad():
            later, densities, _ = self._sample(batch.later_states, batch.later_planned)
        self.fit_critic(batch, later, -self._temperature * densities * settings.entropy_backup)
        if count % 2 or count <= settings.warm_up:
            return
        actions, densities, excess = self._sample(batch.states, batch.planned)
        loss = (self._temperature * densities - self.value(batch.states, actions)).mean()
        self.step_actor(loss + excess.square().mean(), count)
        shortfall = (densities.detach().mean() / self.action + settings.entropy).clamp(-1, 1)
        self._temperature.mul_((settings.critic_rate * shortfall).exp())
