"""Primal Wasserstein Imitation Learning (Dadashi et al., arXiv 2006.04678)."""

import math
import sys

import numpy as np
from numpy.typing import ArrayLike

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import OtilError
from otil_ros.rewards.coupling import build_index, full_capacity, spend, spend_all
from otil_ros.rewards.distance import spread, wasserstein

MAX_NUMBERS = 10**8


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
        capacity: if false, atoms never fill up, and c_i measures only to the nearest.
    """

    def __init__(
        self,
        atoms: ArrayLike,
        horizon: int = 1000,
        alpha: float = 5.0,
        beta: float = 5.0,
        scale: ArrayLike | None = None,
        capacity: bool = True,
    ) -> None:
        points = _rows(atoms, "atom")
        if points.size > MAX_NUMBERS:
            raise OtilError(
                f"the atoms are limited to {MAX_NUMBERS:,} numbers, and these are {points.size:,}: "
                "subsample the demos"
            )
        if not (1 <= horizon < math.inf and horizon == int(horizon)):
            raise OtilError(f"horizon must be a whole number of steps, at least 1, not {horizon}")
        if not (0 < alpha < math.inf and 0 < beta < math.inf):
            raise OtilError(f"alpha and beta must be positive, not {alpha} and {beta}")
        self.horizon, self.alpha, self.beta = int(horizon), float(alpha), float(beta)
        self.size, self.width = points.shape
        self.scale = spread(points) if scale is None else np.array(scale, np.float64)
        if self.scale.shape != (self.width,) or not (self.scale > 0).all():
            raise OtilError(f"scale must be {self.width} positive numbers")
        self._index = build_index(points, self.scale)
        self._heap = np.empty((self.size, 3))
        self._fills = capacity
        self._falloff = self.beta / math.sqrt(self.width)
        self._shape = (self.width,)
        self.reset()

    def reset(self) -> None:
        """Restore all capacity and start an episode."""
        self._units = full_capacity(self.size, self.horizon if self._fills else self.size)
        self.steps = 0
        self.cost = 0.0

    def step(self, x: ArrayLike) -> float:
        """The reward of one unscaled (d,) step: in (0, alpha], and 0 once T steps are taken."""
        point = np.asarray(x, np.float64)
        if point.shape != self._shape:
            raise OtilError(f"a step has shape {point.shape}, and the atoms width {self.width}")
        if self.steps == self.horizon:
            return 0.0
        frame, atoms, leaves, boxes = self._index
        distance = spend(
            frame, atoms, leaves, boxes, self._units, self._heap, point, self.size, self._fills
        )
        if distance < 0:
            at = np.isfinite(point).argmin()
            raise OtilError(f"a step has a NaN or an infinity at coordinate {at}")
        self.steps += 1
        self.cost += distance / self.horizon
        return self.alpha * math.exp(-self._falloff * distance) or sys.float_info.min

    @property
    def capacity(self) -> Floats:
        """What each atom can still take; it sums to 1 after a reset."""
        units = self._units[:, :-1].ravel()[: self.size][
            np.argsort(self._index.atoms[: self.size, -1])
        ]
        return units / ((self.horizon if self._fills else self.size) * self.size)

    def greedy_cost(self, episode: ArrayLike) -> float:
        """The cost of coupling a whole (n, d) episode greedily, with mass 1/n for each step."""
        points = self._checked(episode)
        units = full_capacity(self.size, len(points))
        return spend_all(*self._index, units, points.copy(), self.size) / len(points)

    def matches(self, episode: ArrayLike) -> Indices:
        """For each of an episode's first T steps, the atom that takes most of its mass."""
        units = full_capacity(self.size, self.horizon if self._fills else self.size)
        slots = []
        for x in self._checked(episode)[: self.horizon]:
            before = units.copy()
            spend(*self._index, units, self._heap, x, self.size, True)
            slots.append((before - units)[:, :-1].argmax())
            units = units if self._fills else before
        return self._index.atoms[slots, -1].astype(np.intp)

    def wasserstein(self, episode: ArrayLike) -> float:
        """The cost of the best coupling of the same, so at most `greedy_cost`."""
        scaled = (self._checked(episode) - self._index.frame[0]) / self.scale
        return wasserstein(scaled, self._index.atoms[: self.size, :-1])

    def _checked(self, episode: ArrayLike) -> Floats:
        points = _rows(episode, "step")
        if points.shape[1] != self.width:
            raise OtilError(f"steps have width {points.shape[1]}, and the atoms width {self.width}")
        return points


def _rows(values: ArrayLike, what: str) -> Floats:
    points = np.ascontiguousarray(values, np.float64)
    if points.ndim != 2 or not points.size:
        raise OtilError(f"{what}s must have shape (count, width), not {points.shape}")
    if not np.isfinite(points).all():
        row, column = np.argwhere(~np.isfinite(points))[0]
        raise OtilError(f"{what} {row} has a NaN or an infinity at coordinate {column}")
    return points
