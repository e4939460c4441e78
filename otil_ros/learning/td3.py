"""TD3 (Fujimoto et al., arXiv 1802.09477), as a correction of the clone, with a model's help."""

import torch
from torch import Tensor
from torch.nn import functional

from otil_ros.learning.networks import Trained
from otil_ros.learning.replay import Batch
from otil_ros.learning.settings import Settings
from otil_ros.learning.updates import ActorCritic
from otil_ros.policy.policy import Policy

SATURATION = 0.0005  # The weight of the outputs' squares, which keeps tanh from going flat.
REWARD_WEIGHT, MODEL_DECAY = 10.0, 0.05
STRIDE = 0.3  # The unit of the model's changes of state, in the demos' deviations.


class TD3(ActorCritic):
    """One decision changes Q so little that a critic is slow to learn how. A model of the decision
    learns that quickly, so part of the actor's gradient passes through one, as in SVG(1) (Heess
    et al., arXiv 1510.09142).
    """

    exploring_head = "tanh"

    def __init__(self, policy: Policy, settings: Settings, device: str) -> None:
        super().__init__(policy, settings, device)
        self._state = len(policy.units.mean)
        model = self.mlp(self.inputs + 1 + self.action, self._state + 1, normalised=False)
        self._model = Trained(model, device, MODEL_DECAY)
        # A step from a measured position may go past its span, and any other command may not.
        most = 1.0 + policy.units.anchors.any(axis=0)
        self._most = torch.tensor(most, dtype=torch.float32, device=device)

    def tensors(self) -> dict[str, Tensor]:
        return super().tensors() | self._model.tensors("model")

    def _act(self, states: Tensor, planned: Tensor) -> Tensor:
        return planned + self.actor.network(self.seen(states, planned)).tanh()

    def update(self, batch: Batch, count: int) -> None:
        settings = self.settings
        with torch.no_grad():
            later = self._act(batch.later_states, batch.later_planned)
            later += settings.target_noise * self.spread * torch.randn_like(later)
        self.fit_critic(batch, later.clamp_(-self._most, self._most))
        if count % 2 == 0 and count > settings.warm_up:
            self._fit_actor(batch, count)
        elif settings.model_share:
            self._fit_model(batch)

    def _fit_model(self, batch: Batch) -> None:
        """A Huber loss, since contacts give rare, large changes."""
        changes = (batch.next_states - batch.states)[:, : self._state] / STRIDE
        effects = torch.cat([changes, REWARD_WEIGHT * batch.rewards], dim=1)
        predicted = self._model.network(torch.cat([batch.states, batch.actions], dim=1))
        self._model.step(functional.huber_loss(predicted, effects), self.settings.critic_rate)

    def _fit_actor(self, batch: Batch, count: int) -> None:
        settings = self.settings
        outputs = self.actor.network(self.seen(batch.states, batch.planned))
        correction = outputs.tanh()
        values = self._values(batch, (batch.planned + correction).clamp(-self._most, self._most))
        loss = -values.mean() / values.detach().abs().mean() + SATURATION * outputs.square().mean()

        fading = 0.5 ** (count / settings.clone_half_life)
        pull = (settings.clone_weight + settings.clone_boost * fading) * settings.clone
        self.step_actor(loss + self.straying(batch, correction, pull), count)

    def _values(self, batch: Batch, actions: Tensor) -> Tensor:
        """A mix of Q(s, a), and the model's r + gamma * Q(s', a'), with a' held."""
        share, gamma = self.settings.model_share, self.settings.gamma
        if not share:
            return self.value(batch.states, actions)
        effects = self._model.network(torch.cat([batch.states, actions], dim=1))
        changes, rewards = effects.split([self._state, 1], dim=1)
        moved = batch.states[:, : self._state] + STRIDE * changes
        after = torch.cat([moved, batch.next_states[:, self._state :]], dim=1)
        with torch.no_grad():
            then = self._act(after, batch.next_planned).clamp_(-self._most, self._most)
        now, later = self.value(torch.cat([batch.states, after]), torch.cat([actions, then])).chunk(
            2
        )
        return now.lerp(rewards / REWARD_WEIGHT + gamma * later, share)
