"""What the ways of updating networks have in common."""

from abc import ABC, abstractmethod
from copy import deepcopy

import torch
from torch import Tensor
from torch.nn import functional

from otil_ros.learning.networks import MLP, Trained, named
from otil_ros.learning.replay import Batch
from otil_ros.learning.settings import Settings
from otil_ros.policy.network import Network
from otil_ros.policy.policy import Head, Policy


class Updates(ABC):
    """Trains the actor of `policy`, and keeps its running average, which is what is delivered."""

    exploring_head: Head
    delivered_head: Head = "tanh"
    outputs_per_action = 1

    def __init__(self, policy: Policy, settings: Settings, device: str) -> None:
        self.settings, self.device = settings, device
        self.inputs, self.action = policy.units.width, len(policy.units.span)
        self.spread = torch.tensor(policy.units.spread, dtype=torch.float32, device=device)
        self._has_plan = policy.clone is not None
        network = self.mlp(
            self.inputs + self.action * self._has_plan, self.action * self.outputs_per_action
        )
        for parameter in network.linears[-1].parameters():  # It starts as the clone alone.
            torch.nn.init.zeros_(parameter)
        self.actor = Trained(network, device)
        self.average = deepcopy(network)

    def mlp(self, inputs: int, outputs: int, normalised: bool = True) -> MLP:
        hidden = self.settings.hidden
        return MLP(inputs, hidden, hidden, outputs, normalised=normalised)

    def seen(self, states: Tensor, planned: Tensor) -> Tensor:
        """The actor sees no clock, so that it can wait, and try again."""
        inputs = states[:, : self.inputs]
        return torch.cat([inputs, planned], dim=1) if self._has_plan else inputs

    @abstractmethod
    def update(self, batch: Batch, count: int) -> None:
        """Take the `count`th step."""

    def tensors(self) -> dict[str, Tensor]:
        """All that a checkpoint must hold."""
        return self.actor.tensors("actor") | named(self.average, "average")

    def step_actor(self, loss: Tensor, count: int) -> None:
        settings = self.settings
        self.actor.step(loss, settings.actor_rate / (1 + count / settings.actor_slowing))
        self.average.follow(self.actor.network, settings.averaging)

    def straying(self, batch: Batch, correction: Tensor, pull: float) -> Tensor:
        """Draws the correction to what a person did; and elsewhere, by `pull`, to zero."""
        shown = (batch.actions - batch.planned).clamp(-1, 1) * batch.taught.sign()
        return ((pull + batch.taught) * ((correction - shown) / self.spread).square()).mean()

    def chooser(self) -> Network | None:
        """A critic for the policy to carry."""
        return None

    def exploring(self) -> Network:
        return self.actor.network.export()

    def delivered(self) -> Network:
        *hidden, (weight, bias) = self.average.export().layers
        return Network([*hidden, (weight[:, : self.action], bias[: self.action])])


class ActorCritic(Updates):
    """Layer normalisation keeps the critic's values in bounds, so it needs no twin."""

    def __init__(self, policy: Policy, settings: Settings, device: str) -> None:
        super().__init__(policy, settings, device)
        self.critic = Trained(self.mlp(self.inputs + 1 + self.action, 1), device)
        self._target = deepcopy(self.critic.network)

    def tensors(self) -> dict[str, Tensor]:
        return super().tensors() | self.critic.tensors("critic") | named(self._target, "target")

    def value(self, states: Tensor, actions: Tensor) -> Tensor:
        return self.critic.network(torch.cat([states, actions], dim=1))

    def fit_critic(self, batch: Batch, later_actions: Tensor, bonus: Tensor | float = 0) -> None:
        with torch.no_grad():
            later = self._target(torch.cat([batch.later_states, later_actions], dim=1)) + bonus
            target = batch.returns + batch.discounts * later
        loss = functional.mse_loss(self.value(batch.states, batch.actions), target)
        self.critic.step(loss, self.settings.critic_rate)
        self._target.follow(self.critic.network, self.settings.tau)
