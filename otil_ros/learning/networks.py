"""Small networks with their gradients written out.

At these sizes autograd's bookkeeping costs more than the arithmetic. All of a network's weights
lie in one tensor, so that an optimiser step or an average is one operation.
"""

from itertools import pairwise

import torch
from torch import Tensor

from otil_ros.policy.policy import NORM_EPSILON, Layers

_through_relu = torch.ops.aten.threshold_backward.default
_through_norm = torch.ops.aten.native_layer_norm_backward.default
through_tanh = torch.ops.aten.tanh_backward.default


class Network:
    """A ReLU network with two hidden layers of one width.

    With `normalised`, each of those is followed by layer normalisation with no gain.
    """

    def __init__(self, sizes: tuple[int, int, int], normalised: bool, device: str) -> None:
        inputs, hidden, outputs = sizes
        parts = [
            torch.empty(shape).uniform_(-(rows**-0.5), rows**-0.5)
            for rows, columns in pairwise((inputs, hidden, hidden, outputs))
            for shape in ((columns, rows), (columns,))
        ]
        self.weights = torch.cat([part.flatten() for part in parts]).to(device)
        self.gradient = torch.zeros_like(self.weights)
        self._layers = _layers(self.weights, parts)
        self._gradients = _layers(self.gradient, parts)
        self._forward = [(bias, weight.T) for weight, bias in self._layers]
        self.normalised, self._width = normalised, (hidden,)
        # torch normalises faster with a gain of 1 and a shift of 0 than with none.
        self._plain = torch.ones(hidden, device=device), torch.zeros(hidden, device=device)

    def forward(self, x: Tensor) -> Tensor:
        """(batch, inputs) to (batch, outputs). It keeps what the gradients need."""
        self._inputs, self._norms = [x], []
        for bias, weight in self._forward[:-1]:
            x = torch.addmm(bias, x, weight)
            if self.normalised:
                raw = x
                x, mean, inverse = torch.native_layer_norm(
                    raw, self._width, *self._plain, NORM_EPSILON
                )
                self._norms.append((raw, self._width, mean, inverse))
            self._inputs.append(x.relu_())
        bias, weight = self._forward[-1]
        return torch.addmm(bias, x, weight)

    def backward(self, gradient: Tensor) -> None:
        """Set `gradient`, from the loss's gradient by the last forward pass's outputs."""
        for at in (2, 1, 0):
            weight, bias = self._gradients[at]
            torch.mm(gradient.T, self._inputs[at], out=weight)
            torch.sum(gradient, 0, out=bias)
            if at:
                gradient = self._through(at, gradient)

    def input_gradient(self, gradient: Tensor) -> Tensor:
        """The loss's gradient by the last forward pass's inputs."""
        return torch.mm(self._through(1, self._through(2, gradient)), self._layers[0][0])

    def _through(self, at: int, gradient: Tensor) -> Tensor:
        """Carry a gradient back through a layer, and the activation before it."""
        weight = self._layers[at][0]
        gradient = gradient * weight if len(weight) == 1 else torch.mm(gradient, weight)
        gradient = _through_relu(gradient, self._inputs[at], 0)
        if self.normalised:
            return _through_norm(
                gradient, *self._norms[at - 1], *self._plain, (True, False, False)
            )[0]
        return gradient

    def follow(self, leader: "Network", rate: float) -> None:
        self.weights.lerp_(leader.weights, rate)

    def arrays(self) -> Layers:
        """The layers, as `Policy` takes them."""
        return [(w.cpu().double().numpy(), b.cpu().double().numpy()) for b, w in self._forward]

    def load(self, layers: Layers) -> None:
        """Take on a policy's layers, which may lack the last outputs."""
        for (bias, weight), (new_weight, new_bias) in zip(self._forward, layers, strict=True):
            weight[:, : len(new_bias)] = torch.as_tensor(new_weight)
            bias[: len(new_bias)] = torch.as_tensor(new_bias)


def _layers(flat: Tensor, like: list[Tensor]) -> list[tuple[Tensor, Tensor]]:
    pieces = flat.split([part.numel() for part in like])
    views = [piece.view_as(part) for piece, part in zip(pieces, like, strict=True)]
    return list(zip(views[::2], views[1::2], strict=True))
