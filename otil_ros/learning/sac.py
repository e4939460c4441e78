"""Soft actor-critic (Haarnoja et al., arXiv 1812.05905)."""

import math

import torch
from torch import Tensor

from otil_ros.learning.critics import Critics
from otil_ros.learning.replay import Batch
from otil_ros.learning.settings import Settings
from otil_ros.learning.updates import Updates, through_tanh
from otil_ros.policy.policy import LOG_STD


class SAC(Updates):
    """The actor gives a mean and a log deviation. The temperature seeks an entropy of -actions."""

    exploring_head = "gaussian"
    outputs_per_action = 2

    def __init__(self, state: int, action: int, settings: Settings, device: str) -> None:
        super().__init__(state, action, settings, device)
        self._critics = Critics(state, action, settings, device)
        self._temperature = torch.tensor(settings.temperature, device=device)

    def tensors(self) -> list[Tensor]:
        return [*super().tensors(), *self._critics.tensors, self._temperature]

    def _sample(self, states: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Actions, their log densities, their offsets from the mean, and the raw log deviations."""
        mean, raw = self.actor.forward(states)[0].chunk(2, dim=1)
        log_std, draws = raw.clamp(*LOG_STD), torch.randn_like(mean)
        offsets = log_std.exp() * draws
        actions = (mean + offsets).tanh_()
        squash = (1 + 1e-6 - actions.square()).log_()
        densities = -(draws.square_().mul_(0.5) + log_std + squash + math.log(math.tau) / 2)
        return actions, densities.sum(dim=1, keepdim=True), offsets, raw

    def update(self, batch: Batch, count: int) -> None:
        later, densities, _, _ = self._sample(batch.later_states)
        values = self._critics.slow_values(batch.later_states, later).amin(dim=0)
        self._critics.fit(batch, values - self._temperature * densities)
        if count % self.settings.actor_delay == 0 and count > self.settings.warm_up:
            self._update_actor(batch.states)

    def _update_actor(self, states: Tensor) -> None:
        """Minimise temperature * log pi(a|s) - min Q(s, a), with a drawn from pi."""
        actions, densities, offsets, raw = self._sample(states)
        values = self._critics.values(states, actions)
        lowest = values == values.amin(dim=0)
        by_action = self._critics.action_gradient(-lowest.float())
        by_mean = through_tanh(by_action, actions) + 2 * self._temperature * actions
        by_log_std = by_mean * offsets - self._temperature
        # Past a clamp, only the gradient that leads back inside gets through.
        by_log_std *= by_log_std * (raw - raw.clamp(*LOG_STD)) >= 0
        self.actor.backward(torch.cat([by_mean, by_log_std], dim=1).div_(len(states))[None])
        self.actor_adam.step(self.settings.actor_rate)
        self.average.follow(self.actor, self.settings.averaging)
        shortfall = (densities.mean() / self.action - 1).clamp_(-1, 1)
        self._temperature.mul_(shortfall.mul_(self.settings.critic_rate).exp_())
