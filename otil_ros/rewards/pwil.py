"""Primal Wasserstein Imitation Learning (Dadashi et al., arXiv 2006.04678)."""

import math
import sys

import numpy as np
from numpy.typing import ArrayLike

from otil_ros.arrays import Floats
from otil_ros.errors import OtilError
from otil_ros.rewards.coupling import spend
from otil_ros.rewards.distance import spread, wasserstein


class PWIL:
    """Rewards each step by how cheaply its mass moves to the demos.

    Each of D atoms starts an episode with capacity 1/D. Step i sends mass 1/T to the nearest
    atoms that still have capacity. With g_ij the mass sent:

        c_i = sum_j g_ij * ||(x_i - y_j) / sigma||
        r_i = alpha * exp(-beta * T * c_i / sqrt(d))

    Mass is counted in whole units of 1/(T D), so exactly all is spent after T steps.

    Args:
        atoms: (D, d), unscaled: each a state and action joined, or a state alone.
        horizon: T, the steps in an episode.
        alpha: the largest reward.
        beta: how fast the reward falls with distance.
        scale: sigma, (d,). By default, the atoms' standard deviation per coordinate.
    """

    def __init__(
        self,
        atoms: ArrayLike,
        horizon: int = 1000,
        alpha: float = 5.0,
        beta: float = 5.0,
        scale: ArrayLike | None = None,
    ) -> None:
        points = np.asarray(atoms, np.float64)
        if points.ndim != 2 or not points.size:
            raise OtilError(f"atoms must have shape (D, d), not {points.shape}")
        if not np.isfinite(points).all():
            row, column = np.argwhere(~np.isfinite(points))[0]
            raise OtilError(f"atom {row} has a NaN or an infinity at coordinate {column}")
        if not (1 <= horizon < math.inf and horizon == int(horizon)):
            raise OtilError(f"horizon must be a whole number of steps, at least 1, not {horizon}")
        if not (0 < alpha < math.inf and 0 < beta < math.inf):
            raise OtilError(f"alpha and beta must be positive, not {alpha} and {beta}")
        self.horizon, self.alpha, self.beta = int(horizon), float(alpha), float(beta)
        self.size, self.width = points.shape
        self.scale = spread(points) if scale is None else np.array(scale, np.float64)
        if self.scale.shape != (self.width,) or not (self.scale > 0).all():
            raise OtilError(f"scale must be {self.width} positive numbers")
        self._origin = points[0].copy()
        self._atoms = np.ascontiguousarray(self._scaled(points).T)
        self.reset()

    def reset(self) -> None:
        """Restore all capacity and start an episode."""
        self._units = np.full(self.size, self.horizon, np.int64)
        self.steps = 0
        self.cost = 0.0

    def step(self, x: ArrayLike) -> float:
        """The reward of one unscaled (d,) step: in (0, alpha], and 0 once T steps are taken."""
        point = np.asarray(x, np.float64)
        if point.shape != (self.width,):
            raise OtilError(f"a step has shape {point.shape}, and the atoms width {self.width}")
        if not np.isfinite(point).all():
            at = np.isfinite(point).argmin()
            raise OtilError(f"a step has a NaN or an infinity at coordinate {at}")
        if self.steps == self.horizon:
            return 0.0
        distance = self._spend(self._scaled(point), self._units)
        self.steps += 1
        self.cost += distance / self.horizon
        reward = self.alpha * math.exp(-self.beta * distance / math.sqrt(self.width))
        return max(reward, sys.float_info.min)

    @property
    def capacity(self) -> Floats:
        """What each atom can still take; it sums to 1 after a reset."""
        return self._units / (self.horizon * self.size)

    def greedy_cost(self, episode: ArrayLike) -> float:
        """The cost of coupling a whole (n, d) episode greedily, with mass 1/n for each step."""
        points = np.ascontiguousarray(self._scaled(np.asarray(episode, np.float64)))
        units = np.full(self.size, len(points), np.int64)
        return sum(self._spend(point, units) for point in points) / len(points)

    def wasserstein(self, episode: ArrayLike) -> float:
        """The cost of the best coupling of the same, so at most `greedy_cost`."""
        return wasserstein(self._scaled(np.asarray(episode, np.float64)), self._atoms.T)

    def _scaled(self, points: Floats) -> Floats:
        if points.shape[-1:] != (self.width,):
            raise OtilError(f"steps have shape {points.shape}, and the atoms width {self.width}")
        return (points - self._origin) / self.scale

    def _spend(self, point: Floats, units: np.ndarray) -> float:
        """Move one step's mass, and return the mean distance that it went."""
        return spend(self._atoms, units, point, self.size) / self.size
