"""A learned model of one step."""

import torch
from torch import Tensor

from otil_ros.arrays import Floats
from otil_ros.learning.adam import Adam
from otil_ros.learning.networks import Network
from otil_ros.learning.replay import Batch
from otil_ros.learning.settings import Settings

REWARD_WEIGHT, DECAY, LEAST_STRIDE = 10.0, 0.05, 0.02


class Model:
    """Predicts the state's change, in the demos' typical changes, and the reward."""

    def __init__(self, state: int, action: int, settings: Settings, device: str) -> None:
        self._network = Network((state + action, settings.hidden, state + 1), False, device)
        self._adam, self._rate = Adam(self._network), settings.critic_rate
        self._units = torch.ones(state + 1, device=device)
        self._weights = torch.ones(state + 1, device=device)
        self._weights[-1] = REWARD_WEIGHT
        self.tensors = [self._units, *self._adam.tensors]

    def scale_by(self, changes: Floats) -> None:
        self._units[:-1] = torch.as_tensor(changes.std(axis=0).clip(LEAST_STRIDE))

    def fit(self, batch: Batch) -> None:
        """A Huber loss, since contacts give rare, large changes."""
        errors = self._network.forward(batch.pairs).addcdiv_(batch.effects, self._units, value=-1)
        self._network.backward(errors.mul_(self._weights).clamp_(-1, 1))
        self._adam.step(self._rate, DECAY)

    def effects(self, pairs: Tensor) -> Tensor:
        return self._network.forward(pairs).mul_(self._units)

    def input_gradient(self, by_effects: Tensor) -> Tensor:
        return self._network.input_gradient(by_effects * self._units)
