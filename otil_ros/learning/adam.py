"""Adam on a network's one tensor of weights."""

import torch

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

    def step(self, rate: float, decay: float = 0.0) -> None:
        weights, mean, square, count = self.tensors
        count.add_(1)
        torch._fused_adamw_(
            [weights],
            [self._gradient],
            [mean],
            [square],
            [],
            [count],
            lr=rate,
            beta1=0.9,
            beta2=0.999,
            weight_decay=decay,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )
