"""Kernel regression, the clone of a few demos."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from otil_ros.arrays import Floats

KEYS = ("points", "weights", "rates", "slopes")


@dataclass(frozen=True)
class Kernel:
    """A Matern kernel of the state, times an exponential one of the phase.

    The first reaches far and the second does not. So within a phase the fit is nearly linear, and
    carries over to places of an object that no demo had, where a network's would be arbitrary.
    """

    points: Floats
    """(examples, inputs)."""
    weights: Floats
    """(examples, outputs)."""
    rates: Floats
    """(2, inputs): 1 over the length along each input, in each of the two kernels."""
    slopes: Floats
    """(inputs, outputs): the prior mean, which is what holds far from the points."""

    @cached_property
    def _scaled(self) -> tuple[Floats, Floats, Floats]:
        points = math.sqrt(5) * self.points * self.rates[0]
        return points.T.copy(), np.square(points).sum(axis=1), self.points @ self.rates[1]

    def similarity(self, inputs: Floats) -> Floats:
        (points, norms, phases), x = self._scaled, math.sqrt(5) * inputs * self.rates[0]
        squares = np.maximum(np.square(x).sum(axis=-1, keepdims=True) + norms - 2 * x @ points, 0)
        r = np.sqrt(squares)
        lags = np.abs((inputs @ self.rates[1])[..., None] - phases)
        return (1 + r + squares / 3) * np.exp(-r - lags)

    def __call__(self, inputs: Floats) -> Floats:
        return self.similarity(inputs) @ self.weights + inputs @ self.slopes

    def arrays(self, prefix: str) -> dict[str, np.ndarray]:
        return {prefix + name: getattr(self, name) for name in KEYS}
