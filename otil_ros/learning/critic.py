"""The Q network of an actor-critic, and its slow copy."""

import torch
from torch import Tensor

from otil_ros.learning.adam import Adam
from otil_ros.learning.networks import Network
from otil_ros.learning.replay import Batch
from otil_ros.learning.settings import Settings


class Critic:
    """Layer normalisation keeps its values in bounds, so it needs no twin."""

    def __init__(self, state: int, action: int, settings: Settings, device: str) -> None:
        sizes = (state + action, settings.hidden, 1)
        self.network, self._target = (Network(sizes, True, device) for _ in range(2))
        self._target.follow(self.network, 1.0)
        self._settings = settings
        self._adam = Adam(self.network)
        self.tensors = [self._target.weights, *self._adam.tensors]

    def fit(self, batch: Batch, later_actions: Tensor, bonus: Tensor | None = None) -> None:
        """Minimise (Q(s, a) - returns - discounts * (Q'(s', a') + bonus))^2."""
        later = self._target.forward(torch.cat([batch.later_states, later_actions], dim=1))
        if bonus is not None:
            later.add_(bonus)
        errors = self.network.forward(batch.pairs).sub_(batch.returns)
        self.network.backward(errors.addcmul_(batch.discounts, later, value=-1))
        self._adam.step(self._settings.critic_rate)
        self._target.follow(self.network, self._settings.tau)
