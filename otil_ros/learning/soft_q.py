"""Soft Q-learning, for discrete actions (Haarnoja et al., arXiv 1702.08165)."""

import math

import torch
from torch import Tensor

from otil_ros.learning.networks import Network
from otil_ros.learning.replay import Batch
from otil_ros.learning.settings import Settings
from otil_ros.learning.updates import Updates


class SoftQ(Updates):
    """Actions are one-hot. The one network gives Q / temperature: the logits of the policy."""

    exploring_head = "softmax"
    delivered_head = "argmax"

    def __init__(self, state: int, action: int, settings: Settings, device: str) -> None:
        super().__init__(state, action, settings, device)
        self._target = Network([state, settings.hidden, settings.hidden, action], 1, False, device)
        # A terminal state is absorbing, and goes on earning the entropy of a free choice.
        # Otherwise it would pay to put off the end, even a good one.
        self._absorbing = settings.gamma * math.log(action) / (1 - settings.gamma)

    def tensors(self) -> list[Tensor]:
        return [*super().tensors(), self._target.weights]

    def clone_gradient(self, outputs: Tensor, shown: Tensor) -> Tensor:
        """The gradient of the cross-entropy."""
        return (outputs.softmax(dim=1) - shown) / len(shown)

    def update(self, batch: Batch, count: int) -> None:
        """Minimise (Q(s, a) - returns - discounts * logsumexp Q'(s', .))^2."""
        settings = self.settings
        self._target.follow(self.actor, 1.0 if count == 1 else settings.tau)
        later = self._target.forward(batch.later_states)[0].logsumexp(dim=1, keepdim=True)
        target = torch.addcmul(batch.returns / settings.temperature, batch.discounts, later)
        target.add_(batch.discounts == 0, alpha=self._absorbing)
        errors = self.actor.forward(batch.states).sub_(target)
        self.actor.backward(errors.mul_(batch.actions).mul_(2 / len(target)))
        self.actor_adam.step(settings.critic_rate)
        self.average.follow(self.actor, settings.averaging)
