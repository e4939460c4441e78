"""The networks that are trained. `policy.network.Network` runs the same with no torch."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from otil_ros.policy.network import NORM_EPSILON, Network


class MLP(nn.Module):
    def __init__(self, *sizes: int, skips: bool = False, normalised: bool = True) -> None:
        super().__init__()
        self.linears = [nn.Linear(*pair) for pair in pairwise(sizes)]
        self.layers = nn.ModuleList(self.linears)
        self.skips, self.normalised = skips, normalised

    def forward(self, x: Tensor) -> Tensor:
        first, *rest = self.linears
        x = first(x)
        for at, layer in enumerate(rest, 1):
            hidden = x
            if self.normalised:
                hidden = functional.layer_norm(x, x.shape[-1:], eps=NORM_EPSILON)
            output = layer(hidden.relu())
            x = x + output if self.skips and at < len(rest) else output
        return x

    def export(self) -> Network:
        layers = [
            (layer.weight.numpy(force=True).T.copy(), layer.bias.numpy(force=True).copy())
            for layer in self.linears
        ]
        return Network(layers, self.skips, self.normalised)

    @torch.no_grad()
    def load(self, network: Network) -> None:
        for layer, (weight, bias) in zip(self.linears, network.layers, strict=True):
            layer.weight.copy_(torch.tensor(weight.T))
            layer.bias.copy_(torch.tensor(bias))

    def fits(self, network: Network) -> bool:
        shapes = [(layer.in_features, layer.out_features) for layer in self.linears]
        return network.normalised and shapes == [weight.shape for weight, _ in network.layers]

    @torch.no_grad()
    def follow(self, other: "MLP", share: float) -> None:
        """Move the weights this share of the way to the other's."""
        for ours, theirs in zip(self.linears, other.linears, strict=True):
            ours.weight.lerp_(theirs.weight, share)
            ours.bias.lerp_(theirs.bias, share)


class Trained:
    """A network with its optimiser."""

    def __init__(self, network: MLP, device: str, decay: float = 0.0) -> None:
        self.network = network.to(device)
        self._parameters = list(network.parameters())
        self._adam = torch.optim.AdamW(self._parameters, weight_decay=decay, fused=True)
        self.step(sum(p.sum() for p in self._parameters) * torch.zeros((), device=device), 0)

    def step(self, loss: Tensor, rate: float) -> None:
        """Only this network's gradients are worked out, whichever others the loss went through."""
        for parameter in self._parameters:
            parameter.grad = None
        loss.backward(inputs=self._parameters)
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()

    def tensors(self, name: str) -> dict[str, Tensor]:
        """All that a checkpoint must hold. The step at creation has made the optimiser's."""
        return named(self.network, name) | {
            f"{name}.adam.{at}.{key}": tensor
            for at, parameter in enumerate(self._parameters)
            for key, tensor in self._adam.state[parameter].items()
        }


def named(network: MLP, name: str) -> dict[str, Tensor]:
    return dict(network.state_dict(prefix=f"{name}."))
