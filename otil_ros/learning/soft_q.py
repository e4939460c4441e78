"""Soft Q-learning, for discrete actions (Haarnoja et al., arXiv 1702.08165)."""

import torch
from torch import Tensor

from otil_ros.learning.networks import Network
from otil_ros.learning.replay import Batch
from otil_ros.learning.settings import Settings
from otil_ros.learning.updates import Updates
from otil_ros.policy.policy import Layers


class SoftQ(Updates):
    """Actions are one-hot. The one network gives Q, and the policy is its softmax."""

    exploring_head = "softmax"
    delivered_head = "argmax"

    def __init__(self, state: int, action: int, settings: Settings, device: str) -> None:
        super().__init__(state, action, settings, device)
        self._target = Network(self.sizes, True, device)

    def tensors(self) -> list[Tensor]:
        return [*super().tensors(), self._target.weights]

    def clone_gradient(self, outputs: Tensor, shown: Tensor) -> Tensor:
        """The gradient of the cross-entropy."""
        return outputs.softmax(dim=1) - shown

    def update(self, batch: Batch, count: int) -> None:
        """Minimise (Q(s, a) - returns - discounts * V'(s'))^2, with V the soft maximum of Q."""
        settings = self.settings
        self._target.follow(self.actor, 1.0 if count == 1 else settings.tau)
        values = self._target.forward(batch.later_states)
        logits = values / settings.temperature
        if settings.entropy_backup:
            later = logits.logsumexp(dim=1, keepdim=True).mul_(settings.temperature)
        else:
            later = values.mul_(logits.softmax(dim=1)).sum(dim=1, keepdim=True)
        target = torch.addcmul(batch.returns, batch.discounts, later)
        self.step_actor(self.actor.forward(batch.states).sub_(target).mul_(batch.actions), count)

    def exploring(self) -> Layers:
        *hidden, (weight, bias) = self.actor.arrays()
        return [*hidden, (weight / self.settings.temperature, bias / self.settings.temperature)]
