"""Small networks with their gradients written out.

At these sizes autograd's bookkeeping costs more than the arithmetic. All of a network's weights
lie in one tensor, so that an optimiser step or an average is one operation.
"""

from itertools import pairwise

import torch
from torch import Tensor

from otil_ros.arrays import Floats

_aten = torch.ops.aten


class Network:
    """`count` ReLU networks of the same `sizes`, run as one batched product for each layer.

    With `normalised`, each hidden layer is followed by layer normalisation with no gain.
    """

    def __init__(self, sizes: list[int], count: int, normalised: bool, device: str) -> None:
        shapes = [
            (count, rows, outputs) for inputs, outputs in pairwise(sizes) for rows in (inputs, 1)
        ]
        bounds = [inputs**-0.5 for inputs in sizes[:-1] for _ in range(2)]
        parts = [
            torch.empty(shape).uniform_(-bound, bound)
            for shape, bound in zip(shapes, bounds, strict=True)
        ]
        self.weights = torch.cat([part.flatten() for part in parts]).to(device)
        self.gradient = torch.zeros_like(self.weights)
        self._layers, self._gradients = (
            _layers(self.weights, parts),
            _layers(self.gradient, parts),
        )
        self._count, self._normalised = count, normalised
        # torch normalises faster with a gain of 1 and a shift of 0 than with none.
        self._plain = torch.ones(sizes[1], device=device), torch.zeros(sizes[1], device=device)

    def forward(self, inputs: Tensor) -> Tensor:
        """(batch, inputs) to (count, batch, outputs). It keeps what the gradients need."""
        x = inputs.expand(self._count, -1, -1)
        self._inputs, self._norms = [x], []
        for weight, bias in self._layers[:-1]:
            x = torch.bmm(x, weight).add_(bias)
            if self._normalised:
                raw = x
                x, mean, inverse = torch.native_layer_norm(raw, raw.shape[-1:], *self._plain, 1e-5)
                self._norms.append((raw, raw.shape[-1:], mean, inverse))
            self._inputs.append(x.relu_())
        weight, bias = self._layers[-1]
        if weight.shape[2] == 1:  # A row of outputs is several times quicker than a column.
            return (
                torch.bmm(weight.view(self._count, 1, -1), x.mT).view(self._count, -1, 1).add_(bias)
            )
        return torch.bmm(x, weight).add_(bias)

    def backward(self, gradient: Tensor) -> None:
        """Set `gradient`, from the loss's gradient by the last forward pass's outputs."""
        for at in reversed(range(len(self._layers))):
            weight, bias = self._gradients[at]
            torch.bmm(self._inputs[at].mT, gradient, out=weight)
            torch.sum(gradient, dim=1, keepdim=True, out=bias)
            if at:
                gradient = self._through(at, gradient)

    def input_gradient(self, gradient: Tensor, first: int) -> Tensor:
        """The loss's gradient by the inputs from `first` on, summed over the networks."""
        for at in reversed(range(1, len(self._layers))):
            gradient = self._through(at, gradient)
        return torch.bmm(gradient, self._layers[0][0][:, first:].mT).sum(dim=0)

    def _through(self, at: int, gradient: Tensor) -> Tensor:
        """Carry a gradient back through a layer, and the activation before it."""
        weight = self._layers[at][0]
        if weight.shape[2] == 1:
            gradient = gradient * weight.view(self._count, 1, -1)
        else:
            gradient = torch.bmm(gradient, weight.mT)
        gradient = _aten.threshold_backward.default(gradient, self._inputs[at], 0)
        if self._normalised:
            wanted = [True, False, False]
            gradient = _aten.native_layer_norm_backward.default(
                gradient, *self._norms[at - 1], *self._plain, wanted
            )[0]
        return gradient

    def follow(self, leader: "Network", rate: float) -> None:
        self.weights.lerp_(leader.weights, rate)

    def arrays(self) -> list[tuple[Floats, Floats]]:
        """The first network's layers, as `Policy` takes them."""
        return [
            (w[0].cpu().double().numpy(), b[0, 0].cpu().double().numpy()) for w, b in self._layers
        ]


def _layers(flat: Tensor, like: list[Tensor]) -> list[tuple[Tensor, Tensor]]:
    pieces = flat.split([part.numel() for part in like])
    views = [piece.view_as(part) for piece, part in zip(pieces, like, strict=True)]
    return list(zip(views[::2], views[1::2], strict=True))
