"""Soft actor-critic (Haarnoja et al., arXiv 1812.05905)."""

import math

import torch
from torch import Tensor

from otil_ros.learning.critic import Critic
from otil_ros.learning.networks import through_tanh
from otil_ros.learning.replay import Batch
from otil_ros.learning.settings import Settings
from otil_ros.learning.updates import Updates
from otil_ros.policy.policy import LOG_STD


class SAC(Updates):
    """The actor gives a mean and a log deviation. The temperature seeks `entropy`."""

    exploring_head = "gaussian"
    outputs_per_action = 2

    def __init__(self, state: int, action: int, settings: Settings, device: str) -> None:
        super().__init__(state, action, settings, device)
        self._critic = Critic(state, action, settings, device)
        self._temperature = torch.tensor(settings.temperature, device=device)

    def tensors(self) -> list[Tensor]:
        return [*super().tensors(), *self._critic.tensors, self._temperature]

    def _sample(self, states: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Actions, their log densities, their offsets from the mean, and the raw log deviations."""
        mean, raw = self.actor.forward(states).chunk(2, dim=1)
        log_std, draws = raw.clamp(*LOG_STD), torch.randn_like(mean)
        offsets = log_std.exp() * draws
        actions = (mean + offsets).tanh_()
        squash = (1 + 1e-6 - actions.square()).log_()
        densities = -(draws.square_().mul_(0.5) + log_std + squash + math.log(math.tau) / 2)
        return actions, densities.sum(dim=1, keepdim=True), offsets, raw

    def update(self, batch: Batch, count: int) -> None:
        later, densities, _, _ = self._sample(batch.later_states)
        bonus = -self._temperature * densities if self.settings.entropy_backup else None
        self._critic.fit(batch, later, bonus)
        if count % 2 == 0 and count > self.settings.warm_up:
            self._update_actor(batch.states, count)

    def _update_actor(self, states: Tensor, count: int) -> None:
        """Minimise temperature * log pi(a|s) - Q(s, a), with a drawn from pi."""
        actions, densities, offsets, raw = self._sample(states)
        values = self._critic.network.forward(torch.cat([states, actions], dim=1))
        by_action = self._critic.network.input_gradient(values.fill_(-1))[:, self.state :]
        by_mean = through_tanh(by_action, actions) + 2 * self._temperature * actions
        by_log_std = by_mean * offsets - self._temperature
        # Past a clamp, only the gradient that leads back inside gets through.
        by_log_std *= by_log_std * (raw - raw.clamp(*LOG_STD)) >= 0
        self.step_actor(torch.cat([by_mean, by_log_std], dim=1), count)
        shortfall = (densities.mean() / self.action + self.settings.entropy).clamp_(-1, 1)
        self._temperature.mul_(shortfall.mul_(self.settings.critic_rate).exp_())
