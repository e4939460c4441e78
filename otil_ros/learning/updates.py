"""What the ways of updating networks have in common."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from otil_ros.arrays import Floats
from otil_ros.learning.adam import Adam
from otil_ros.learning.networks import Network, through_tanh
from otil_ros.learning.replay import Batch, Replay
from otil_ros.learning.settings import Settings
from otil_ros.policy.policy import Head, Layers


class Updates(ABC):
    """Trains `actor`, the network that a policy is made from, and keeps its running average.

    Adam ignores the scale of a gradient, so losses are sums over the batch, not means.
    """

    exploring_head: Head
    delivered_head: Head = "tanh"
    outputs_per_action = 1

    def __init__(self, state: int, action: int, settings: Settings, device: str) -> None:
        self.settings, self.state, self.action = settings, state, action
        self.sizes = (state, settings.hidden, action * self.outputs_per_action)
        self.actor, self.average = (Network(self.sizes, True, device) for _ in range(2))
        self.average.follow(self.actor, 1.0)
        self.actor_adam = Adam(self.actor)

    def prepare(self, changes: Floats) -> None:  # noqa: B027
        """Before any update, see how the demos' states change in a step."""

    @abstractmethod
    def update(self, batch: Batch, count: int) -> None:
        """Take the `count`th step."""

    def tensors(self) -> list[Tensor]:
        """All that a checkpoint must hold."""
        return [self.average.weights, *self.actor_adam.tensors]

    def step_actor(self, gradient: Tensor, count: int) -> None:
        """Follow a loss's gradient by the actor's last outputs, more slowly as the run goes on."""
        settings = self.settings
        self.actor.backward(gradient)
        self.actor_adam.step(settings.actor_rate / (1 + count / settings.actor_slowing))
        self.average.follow(self.actor, settings.averaging)

    def clone(self, replay: Replay) -> None:
        """Behaviour cloning."""
        settings, adam = self.settings, Adam(self.actor)
        for done in range(settings.clone_updates):
            lessons = replay.sample(settings.batch, demos=settings.batch).lessons
            states, actions = lessons.split([self.state, self.action], dim=1)
            self.actor.backward(self.clone_gradient(self.actor.forward(states), actions))
            adam.step(settings.clone_rate * (1 - done / settings.clone_updates))
        self.average.follow(self.actor, 1.0)

    def clone_gradient(self, outputs: Tensor, shown: Tensor) -> Tensor:
        """The gradient of the squared error, by the actor's outputs."""
        actions, gradient = outputs[:, : self.action].tanh(), torch.zeros_like(outputs)
        gradient[:, : self.action] = through_tanh(actions - shown, actions)
        return gradient

    def exploring(self) -> Layers:
        return self.actor.arrays()

    def delivered(self) -> Layers:
        *hidden, (weight, bias) = self.average.arrays()
        return [*hidden, (weight[:, : self.action], bias[: self.action])]
