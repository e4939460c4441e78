"""Learns which of a flow's chunks to play, as in IDQL (Hansen-Estruch et al., arXiv 2304.10573)."""

from copy import deepcopy

import torch
from torch import Tensor

from otil_ros.learning.networks import Trained, named
from otil_ros.learning.replay import Batch
from otil_ros.learning.settings import Settings
from otil_ros.learning.updates import Updates
from otil_ros.policy.flow import Flow
from otil_ros.policy.network import Network
from otil_ros.policy.policy import Policy

EXPECTILE = 0.7  # A state is worth what the better of the actions that were tried there are.


class Choosing(Updates):
    """A clone of many demos is finer than a critic's gradient, so the critic only picks a chunk.

    The actor learns a person's corrections, and nothing else. The critic sees no clock, since the
    policy that carries it has none.
    """

    exploring_head = "tanh"

    def __init__(self, policy: Policy, settings: Settings, device: str) -> None:
        super().__init__(policy, settings, device)
        assert isinstance(policy.clone, Flow)
        self._centre, self._gain = torch.tensor(policy.clone.lens, device=device).float()
        self._critic = Trained(self.mlp(2 * self.inputs + self.action, 1), device)
        self._worth = Trained(self.mlp(2 * self.inputs, 1), device)
        self._chooser = deepcopy(self._critic.network)

    def tensors(self) -> dict[str, Tensor]:
        own = self._critic.tensors("critic") | self._worth.tensors("worth")
        return super().tensors() | own | named(self._chooser, "chooser")

    def update(self, batch: Batch, count: int) -> None:
        self._fit_critic(batch)
        if batch.taught.any():
            correction = self.actor.network(self.seen(batch.states, batch.planned)).tanh()
            self.step_actor(self.straying(batch, correction, self.settings.clone_boost), count)

    def _fit_critic(self, batch: Batch) -> None:
        """As in IQL (Kostrikov et al., arXiv 2110.06169), it asks for no later action."""
        rate = self.settings.critic_rate
        inputs = torch.cat([batch.states, batch.later_states])[:, : self.inputs]
        now, later = torch.cat([inputs, (self._gain * (inputs - self._centre)).tanh()], 1).chunk(2)
        with torch.no_grad():
            target = batch.returns + batch.discounts * self._worth.network(later)
        values = self._critic.network(torch.cat([now, batch.actions], dim=1))
        self._critic.step((values - target).square().mean(), rate)
        gaps = values.detach() - self._worth.network(now)
        self._worth.step((torch.where(gaps > 0, EXPECTILE, 1 - EXPECTILE) * gaps**2).mean(), rate)
        self._chooser.follow(self._critic.network, self.settings.averaging)

    def chooser(self) -> Network:
        return self._chooser.export()
