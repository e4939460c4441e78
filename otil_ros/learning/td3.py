"""TD3 (Fujimoto et al., arXiv 1802.09477), with a pull towards the demos."""

import torch
from torch import Tensor

from otil_ros.learning.critics import Critics
from otil_ros.learning.replay import Batch
from otil_ros.learning.settings import Settings
from otil_ros.learning.updates import Updates, through_tanh


class TD3(Updates):
    """Unlike the paper, it takes the critics' mean for their minimum, and has no target actor."""

    exploring_head = "tanh"

    def __init__(self, state: int, action: int, settings: Settings, device: str) -> None:
        super().__init__(state, action, settings, device)
        self._critics = Critics(state, action, settings, device)

    def tensors(self) -> list[Tensor]:
        return [*super().tensors(), *self._critics.tensors]

    def update(self, batch: Batch, count: int) -> None:
        settings = self.settings
        later = self.actor.forward(batch.later_states)[0].tanh_()
        later.add_(torch.randn_like(later), alpha=settings.target_noise).clamp_(-1, 1)
        self._critics.fit(batch, self._critics.slow_values(batch.later_states, later).mean(dim=0))
        if count % settings.actor_delay == 0 and count > settings.warm_up:
            self._update_actor(batch, count)

    def _update_actor(self, batch: Batch, count: int) -> None:
        """Minimise -Q(s, actor(s)) / mean |Q|, plus the weighted squared error on the demos."""
        settings = self.settings
        actions = self.actor.forward(batch.states)[0].tanh_()
        values = self._critics.values(batch.states, actions)
        gradient = self._critics.action_gradient(torch.ones_like(values).div_(-values.abs().sum()))
        if settings.clone and batch.demos:
            fading = 0.5 ** (count / settings.clone_half_life)
            weight = settings.clone_weight + settings.clone_boost * fading
            error = actions[: batch.demos] - batch.actions[: batch.demos]
            gradient[: batch.demos].add_(error, alpha=2 * weight / error.numel())
        self.actor.backward(through_tanh(gradient, actions)[None])
        self.actor_adam.step(settings.actor_rate)
        self.average.follow(self.actor, settings.averaging)
