"""Updates for continuous actions: TD3 (Fujimoto et al., arXiv 1802.09477) from a clone."""

from copy import deepcopy

import torch
from torch import nn
from torch.nn.functional import mse_loss

from otil_ros.arrays import Floats
from otil_ros.learning.networks import Actor, Critics
from otil_ros.learning.replay import Batch, Replay
from otil_ros.learning.settings import Settings


class TD3:
    """Unlike the paper, it takes the critics' mean, and keeps a pull towards the demos."""

    def __init__(self, state: int, action: int, settings: Settings, device: str) -> None:
        self._settings = settings
        self._actor = Actor(state, action, settings.hidden).to(device)
        self._critics = Critics(state, action, settings.hidden).to(device)
        self._average, self._targets = deepcopy(self._actor), deepcopy(self._critics)
        self._actor_step = torch.optim.Adam(self._actor.parameters(), settings.actor_rate, fused=True)
        self._critic_step = torch.optim.Adam(self._critics.parameters(), settings.critic_rate, fused=True)
        self._updates = 0

    def start(self, replay: Replay) -> None:
        """Behaviour cloning."""
        settings = self._settings
        step = torch.optim.Adam(self._actor.parameters(), settings.clone_rate, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(step, settings.clone_updates)
        for _ in range(settings.clone_updates):
            batch = replay.sample(settings.batch, demos=settings.batch)
            _descend(step, mse_loss(self._actor(batch.states), batch.actions))
            schedule.step()
        _follow(self._average, self._actor, 1.0)

    def update(self, replay: Replay) -> None:
        settings = self._settings
        batch = replay.sample(settings.batch, demos=round(settings.batch * settings.demo_share))
        self._update_critics(batch)
        self._updates += 1
        if self._updates % settings.actor_delay == 0:
            _follow(self._targets, self._critics, settings.tau * settings.actor_delay)
            if self._updates > settings.warm_up:
                self._update_actor(batch)

    def _update_critics(self, batch: Batch) -> None:
        with torch.no_grad():
            later = self._actor(batch.later_states)
            later = (later + self._settings.target_noise * torch.randn_like(later)).clamp(-1, 1)
            value = self._targets(batch.later_states, later).mean(dim=0)
            target = batch.returns + batch.discounts * value
        values = self._critics(batch.states, batch.actions)
        _descend(self._critic_step, mse_loss(values, target.expand_as(values)))

    def _update_actor(self, batch: Batch) -> None:
        actions = self._actor(batch.states)
        value = self._critics(batch.states, actions)
        drift = mse_loss(actions[: batch.demos], batch.actions[: batch.demos])
        loss = self._settings.clone_weight * drift - value.mean() / value.detach().abs().mean()
        _descend(self._actor_step, loss)
        _follow(self._average, self._actor, self._settings.averaging)

    def weights(self, averaged: bool) -> list[tuple[Floats, Floats]]:
        return (self._average if averaged else self._actor).arrays()


def _descend(optimiser: torch.optim.Optimizer, loss: torch.Tensor) -> None:
    optimiser.zero_grad()
    torch.autograd.backward(loss, inputs=optimiser.param_groups[0]["params"])
    optimiser.step()


@torch.no_grad()
def _follow(follower: nn.Module, leader: nn.Module, rate: float) -> None:
    for ours, theirs in zip(follower.parameters(), leader.parameters(), strict=True):
        ours.lerp_(theirs, rate)
