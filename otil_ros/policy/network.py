"""A trained network as plain arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count, takewhile

import numpy as np

from otil_ros.arrays import Floats

NORM_EPSILON = 1e-5


@dataclass(frozen=True)
class Network:
    """Linear layers. Between two, the values are standardised and pass through a ReLU."""

    layers: list[tuple[np.ndarray, np.ndarray]]
    """Each a weight, (inputs, outputs), and a bias."""
    skips: bool = False
    """Whether each layer but the first and last adds to its input, as in a residual network."""
    normalised: bool = True

    def __call__(self, inputs: Floats) -> Floats:
        (weight, bias), *rest = self.layers
        x = inputs.astype(weight.dtype) @ weight + bias
        for at, (weight, bias) in enumerate(rest, 1):
            hidden = x
            if self.normalised:
                hidden = x - x.sum(axis=-1, keepdims=True) / len(weight)
                squares = np.square(hidden).sum(axis=-1, keepdims=True)
                hidden /= np.sqrt(squares / len(weight) + NORM_EPSILON)
            output = np.maximum(hidden, 0) @ weight + bias
            x = x + output if self.skips and at < len(rest) else output
        return x.astype(np.float64)

    def arrays(self, prefix: str) -> dict[str, np.ndarray]:
        return {
            f"{prefix}{name}{at}": array.astype(np.float32)
            for at, layer in enumerate(self.layers)
            for name, array in zip(("weight", "bias"), layer, strict=True)
        }


def read_layers(
    arrays: Mapping[str, np.ndarray], prefix: str
) -> list[tuple[np.ndarray, np.ndarray]]:
    found = takewhile(lambda at: f"{prefix}weight{at}" in arrays, count())
    return [(arrays[f"{prefix}weight{at}"], arrays[f"{prefix}bias{at}"]) for at in found]
