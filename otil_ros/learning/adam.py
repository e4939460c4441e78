"""Adam on a network's one tensor of weights."""

import torch
from torch.optim.adam import adam

from otil_ros.learning.networks import Network


class Adam:
    """Calls torch's fused step directly: `torch.optim.Adam` imports torch's compiler."""

    def __init__(self, network: Network) -> None:
        weights = network.weights
        self._gradient = network.gradient
        self.tensors = [
            weights,
            torch.zeros_like(weights),
            torch.zeros_like(weights),
            weights.new_zeros(()),
        ]
        """The weights, their two moments, and the count of steps."""

    def step(self, rate: float) -> None:
        weights, mean, square, count = self.tensors
        adam(
            [weights],
            [self._gradient],
            [mean],
            [square],
            [],
            [count],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=rate,
            weight_decay=0.0,
            eps=1e-8,
            maximize=False,
        )
