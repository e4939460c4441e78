"""Soft Q-learning, for discrete actions (Haarnoja et al., arXiv 1702.08165)."""

from copy import deepcopy

import torch
from torch import Tensor
from torch.nn import functional

from otil_ros.learning.networks import named
from otil_ros.learning.replay import Batch
from otil_ros.learning.settings import Settings
from otil_ros.learning.updates import Updates
from otil_ros.policy.network import Network
from otil_ros.policy.policy import Policy


class SoftQ(Updates):
    """Actions are one-hot. The one network gives Q, and the policy is its softmax."""

    exploring_head = "softmax"
    delivered_head = "argmax"

    def __init__(self, policy: Policy, settings: Settings, device: str) -> None:
        super().__init__(policy, settings, device)
        self._target = deepcopy(self.actor.network)

    def tensors(self) -> dict[str, Tensor]:
        return super().tensors() | named(self._target, "target")

    def update(self, batch: Batch, count: int) -> None:
        settings = self.settings
        self._target.follow(self.actor.network, 1.0 if count == 1 else settings.tau)
        with torch.no_grad():
            values = self._target(batch.later_states[:, : self.inputs])
            logits = values / settings.temperature
            if settings.entropy_backup:
                later = settings.temperature * logits.logsumexp(dim=1, keepdim=True)
            else:
                later = (values * logits.softmax(dim=1)).sum(dim=1, keepdim=True)
        values = self.actor.network(batch.states[:, : self.inputs])
        taken = (values * batch.actions).sum(dim=1, keepdim=True)
        self.step_actor(functional.mse_loss(taken, batch.returns + batch.discounts * later), count)

    def exploring(self) -> Network:
        *hidden, (weight, bias) = super().exploring().layers
        temperature = self.settings.temperature
        return Network([*hidden, (weight / temperature, bias / temperature)])
