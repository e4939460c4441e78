"""TD3 (Fujimoto et al., arXiv 1802.09477), with a pull towards the demos and a model's help."""

import torch
from torch import Tensor

from otil_ros.arrays import Floats
from otil_ros.learning.critic import Critic
from otil_ros.learning.model import Model
from otil_ros.learning.networks import through_tanh
from otil_ros.learning.replay import Batch
from otil_ros.learning.settings import Settings
from otil_ros.learning.updates import Updates

SATURATION = 0.001  # The weight of the outputs' squares, which keeps tanh from going flat.


class TD3(Updates):
    """One short step changes Q so little that a critic is slow to learn how. A model of the step
    learns that quickly, so part of the actor's gradient passes through one, as in SVG(1) (Heess
    et al., arXiv 1510.09142).
    """

    exploring_head = "tanh"

    def __init__(self, state: int, action: int, settings: Settings, device: str) -> None:
        super().__init__(state, action, settings, device)
        self._critic = Critic(state, action, settings, device)
        self._model = Model(state, action, settings, device)
        share = settings.model_share
        self._shares = torch.tensor([share - 1, -share * settings.gamma], device=device)
        self._shares = self._shares.repeat_interleave(settings.batch)[:, None]
        self._by_rewards = torch.full((settings.batch, 1), -share, device=device)

    def tensors(self) -> list[Tensor]:
        return [*super().tensors(), *self._critic.tensors, *self._model.tensors]

    def prepare(self, changes: Floats) -> None:
        self._model.scale_by(changes)

    def update(self, batch: Batch, count: int) -> None:
        settings = self.settings
        later = self.actor.forward(batch.later_states).tanh_()
        later.add_(torch.randn_like(later), alpha=settings.target_noise).clamp_(-1, 1)
        self._critic.fit(batch, later)
        if count % 2 == 0 and count > settings.warm_up:
            self._update_actor(batch, count)
        elif settings.model_share:
            self._model.fit(batch)

    def _update_actor(self, batch: Batch, count: int) -> None:
        """Minimise -value / mean |Q|, plus the weighted squared error on the demos."""
        settings = self.settings
        states, shown = batch.lessons.split([self.state, self.action], dim=1)
        outputs = self.actor.forward(states)
        actions = outputs.tanh()
        gradient = self._by_actions(states, actions)
        if settings.clone and batch.demos:
            fading = 0.5 ** (count / settings.clone_half_life)
            weight = (settings.clone_weight + settings.clone_boost * fading) * len(actions)
            error = actions[: batch.demos] - shown[: batch.demos]
            gradient[: batch.demos].add_(error, alpha=2 * weight / error.numel())
        gradient = through_tanh(gradient, actions).add_(outputs, alpha=SATURATION / self.action)
        self.step_actor(gradient, count)

    def _by_actions(self, states: Tensor, actions: Tensor) -> Tensor:
        """The value is a mix of Q(s, a), and the model's r + gamma * Q(s', a'), with a' held."""
        size, width, critic = len(states), self.state, self._critic.network
        pairs = torch.cat([states, actions], dim=1)
        if not self.settings.model_share:
            level = critic.forward(pairs).abs_().mean()
            return critic.input_gradient(self._shares[:size])[:, width:] / level
        later_states = self._model.effects(pairs)[:, :width] + states
        later_actions = self.average.forward(later_states).tanh_()
        later_pairs = torch.cat([later_states, later_actions], dim=1)
        level = critic.forward(torch.cat([pairs, later_pairs])).abs_().mean()
        now, later = critic.input_gradient(self._shares).chunk(2)
        by_effects = torch.cat([later[:, :width], self._by_rewards], dim=1)
        return now.add_(self._model.input_gradient(by_effects))[:, width:] / level
