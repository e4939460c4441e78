"""Updates for continuous actions: TD3 (Fujimoto et al., arXiv 1802.09477) from a clone."""

import torch
from torch import Tensor

from otil_ros.arrays import Floats
from otil_ros.learning.adam import Adam
from otil_ros.learning.networks import Network
from otil_ros.learning.replay import Batch, Replay
from otil_ros.learning.settings import Settings


class TD3:
    """Unlike the paper, it takes the critics' mean, and keeps a pull towards the demos."""

    def __init__(self, state: int, action: int, settings: Settings, device: str) -> None:
        self._settings = settings
        hidden = [settings.hidden] * 2
        self._actor, self._average = (
            Network([state, *hidden, action], 1, False, device) for _ in range(2)
        )
        self._critics, self._targets = (
            Network([state + action, *hidden, 1], 2, True, device) for _ in range(2)
        )
        self._targets.follow(self._critics, 1.0)
        self._actor_adam, self._critic_adam = Adam(self._actor), Adam(self._critics)
        self._updates = 0

    @torch.inference_mode()
    def start(self, replay: Replay) -> None:
        """Behaviour cloning: the mean squared error to the demos' actions."""
        settings, adam = self._settings, Adam(self._actor)
        for done in range(settings.clone_updates):
            batch = replay.sample(settings.batch, demos=settings.batch)
            actions = self._act(batch.states)
            self._back_through_actor(actions, (actions - batch.actions) * (2 / actions.numel()))
            adam.step(settings.clone_rate * (1 - done / settings.clone_updates))
        self._average.follow(self._actor, 1.0)

    @torch.inference_mode()
    def update(self, replay: Replay) -> None:
        settings = self._settings
        batch = replay.sample(settings.batch, demos=round(settings.batch * settings.demo_share))
        self._update_critics(batch)
        self._updates += 1
        if self._updates % settings.actor_delay == 0:
            self._targets.follow(self._critics, settings.tau)
            if self._updates > settings.warm_up:
                self._update_actor(batch)

    def _update_critics(self, batch: Batch) -> None:
        """Minimise (Q(s, a) - returns - discounts * mean Q'(s', actor(s') + noise))^2."""
        later = self._act(batch.later_states)
        later.add_(torch.randn_like(later), alpha=self._settings.target_noise).clamp_(-1, 1)
        value = self._targets.forward(torch.cat([batch.later_states, later], dim=1)).mean(dim=0)
        target = torch.addcmul(batch.returns, batch.discounts, value)
        values = self._critics.forward(torch.cat([batch.states, batch.actions], dim=1))
        self._critics.backward(values.sub_(target).mul_(2 / values.numel()))
        self._critic_adam.step(self._settings.critic_rate)

    def _update_actor(self, batch: Batch) -> None:
        """Minimise -Q(s, actor(s)) / mean |Q|, plus the weighted squared error on the demos."""
        settings = self._settings
        actions = self._act(batch.states)
        values = self._critics.forward(torch.cat([batch.states, actions], dim=1))
        by_value = torch.ones_like(values).div_(-values.abs().sum())
        gradient = self._critics.input_gradient(by_value, batch.states.shape[1])
        error = actions[: batch.demos] - batch.actions[: batch.demos]
        gradient[: batch.demos].add_(error, alpha=2 * settings.clone_weight / error.numel())
        self._back_through_actor(actions, gradient)
        self._actor_adam.step(settings.actor_rate)
        self._average.follow(self._actor, settings.averaging)

    def _act(self, states: Tensor) -> Tensor:
        return self._actor.forward(states)[0].tanh_()

    def _back_through_actor(self, actions: Tensor, gradient: Tensor) -> None:
        self._actor.backward(torch.ops.aten.tanh_backward.default(gradient, actions)[None])

    def weights(self, averaged: bool) -> list[tuple[Floats, Floats]]:
        return (self._average if averaged else self._actor).arrays()
