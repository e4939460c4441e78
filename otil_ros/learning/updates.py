"""What the ways of updating networks have in common."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from otil_ros.learning.adam import Adam
from otil_ros.learning.networks import Network
from otil_ros.learning.replay import Batch, Replay
from otil_ros.learning.settings import Settings
from otil_ros.policy.policy import Head, Layers


class Updates(ABC):
    """Trains `actor`, the network that a policy is made from, and keeps its running average."""

    exploring_head: Head
    delivered_head: Head = "tanh"
    outputs_per_action = 1

    def __init__(self, state: int, action: int, settings: Settings, device: str) -> None:
        self.settings, self.action = settings, action
        sizes = [state, settings.hidden, settings.hidden, action * self.outputs_per_action]
        self.actor, self.average = (Network(sizes, 1, False, device) for _ in range(2))
        self.average.follow(self.actor, 1.0)
        self.actor_adam = Adam(self.actor)

    @abstractmethod
    def update(self, batch: Batch, count: int) -> None:
        """Take the `count`th step."""

    def tensors(self) -> list[Tensor]:
        """All that a checkpoint must hold."""
        return [self.average.weights, *self.actor_adam.tensors]

    def clone(self, replay: Replay) -> None:
        """Behaviour cloning."""
        settings, adam = self.settings, Adam(self.actor)
        for done in range(settings.clone_updates):
            batch = replay.sample(settings.batch, demos=settings.batch)
            outputs = self.actor.forward(batch.states)[0]
            self.actor.backward(self.clone_gradient(outputs, batch.actions)[None])
            adam.step(settings.clone_rate * (1 - done / settings.clone_updates))
        self.average.follow(self.actor, 1.0)

    def clone_gradient(self, outputs: Tensor, shown: Tensor) -> Tensor:
        """The gradient of the mean squared error, by the actor's outputs."""
        actions, gradient = outputs[:, : self.action].tanh(), torch.zeros_like(outputs)
        gradient[:, : self.action] = through_tanh((actions - shown) * (2 / shown.numel()), actions)
        return gradient

    def exploring(self) -> Layers:
        return self.actor.arrays()

    def delivered(self) -> Layers:
        *hidden, (weight, bias) = self.average.arrays()
        return [*hidden, (weight[:, : self.action], bias[: self.action])]


def through_tanh(gradient: Tensor, outputs: Tensor) -> Tensor:
    return torch.ops.aten.tanh_backward.default(gradient, outputs)
