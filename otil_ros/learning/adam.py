"""Adam on a network's one tensor of weights."""

from typing import Any

import torch
from torch.optim.adam import adam

from otil_ros.learning.networks import Network


class Adam:
    """Calls torch's fused step directly: `torch.optim.Adam` imports torch's compiler."""

    def __init__(self, network: Network) -> None:
        weights = network.weights
        assert weights.grad is not None
        moments = [torch.zeros_like(weights)], [torch.zeros_like(weights)]
        self._state: tuple[Any, ...] = (
            [weights],
            [weights.grad],
            *moments,
            [],
            [weights.new_zeros(())],
        )

    def step(self, rate: float) -> None:
        adam(
            *self._state,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=rate,
            weight_decay=0.0,
            eps=1e-8,
            maximize=False,
        )
