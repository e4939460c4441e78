"""The two Q networks of an actor-critic, and their slow copies."""

import torch
from torch import Tensor

from otil_ros.learning.adam import Adam
from otil_ros.learning.networks import Network
from otil_ros.learning.replay import Batch
from otil_ros.learning.settings import Settings


class Critics:
    def __init__(self, state: int, action: int, settings: Settings, device: str) -> None:
        sizes = [state + action, settings.hidden, settings.hidden, 1]
        self._networks, self._targets = (Network(sizes, 2, True, device) for _ in range(2))
        self._targets.follow(self._networks, 1.0)
        self._settings, self._state = settings, state
        self._adam = Adam(self._networks)
        self.tensors = [self._targets.weights, *self._adam.tensors]

    def values(self, states: Tensor, actions: Tensor) -> Tensor:
        """(2, batch, 1)."""
        return self._networks.forward(torch.cat([states, actions], dim=1))

    def slow_values(self, states: Tensor, actions: Tensor) -> Tensor:
        return self._targets.forward(torch.cat([states, actions], dim=1))

    def action_gradient(self, by_values: Tensor) -> Tensor:
        """Carry a loss's gradient by the last `values` back to the actions."""
        return self._networks.input_gradient(by_values, self._state)

    def fit(self, batch: Batch, later_values: Tensor) -> None:
        """Minimise (Q(s, a) - returns - discounts * later_values)^2."""
        errors = self.values(batch.states, batch.actions)
        errors.sub_(torch.addcmul(batch.returns, batch.discounts, later_values))
        self._networks.backward(errors.mul_(2 / errors.numel()))
        self._adam.step(self._settings.critic_rate)
        self._targets.follow(self._networks, self._settings.tau)
