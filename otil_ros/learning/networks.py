"""The actor and the critics."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from otil_ros.arrays import Floats


class Actor(nn.Module):
    """The network that `Policy` runs in numpy."""

    def __init__(self, state: int, action: int, hidden: int) -> None:
        super().__init__()
        self.first = nn.Linear(state, hidden)
        self.second = nn.Linear(hidden, hidden)
        self.last = nn.Linear(hidden, action)

    def forward(self, states: Tensor) -> Tensor:
        return torch.tanh(self.last(self.second(self.first(states).relu()).relu()))

    @torch.no_grad()
    def arrays(self) -> list[tuple[Floats, Floats]]:
        return [
            (layer.weight.T.cpu().double().numpy(), layer.bias.cpu().double().numpy())
            for layer in (self.first, self.second, self.last)
        ]


class Critics(nn.Module):
    """Two Q networks with layer normalisation, run as one batched product for each layer."""

    def __init__(self, state: int, action: int, hidden: int) -> None:
        super().__init__()
        shapes = [(state + action, hidden), (hidden, hidden), (hidden, 1)]
        self.layers = [
            (_uniform(2, inputs, outputs, bound=inputs**-0.5), _uniform(2, 1, outputs, bound=inputs**-0.5))
            for inputs, outputs in shapes
        ]
        self.flat = nn.ParameterList(tensor for layer in self.layers for tensor in layer)

    def forward(self, states: Tensor, actions: Tensor) -> Tensor:
        """Each critic's values, (2, batch)."""
        x = torch.cat([states, actions], dim=1).expand(2, -1, -1)
        for weight, bias in self.layers[:-1]:
            x = torch.baddbmm(bias, x, weight)
            x = functional.layer_norm(x, x.shape[-1:]).relu()
        weight, bias = self.layers[-1]
        return torch.baddbmm(bias, x, weight).squeeze(-1)


def _uniform(*shape: int, bound: float) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))
