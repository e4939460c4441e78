"""PWIL's coupling, in the demos' order."""

import math
import sys
from typing import Any

import numba
import numpy as np

from otil_ros.arrays import Floats, Indices, Mask
from otil_ros.errors import OtilError
from otil_ros.rewards.ending import Ending
from otil_ros.rewards.phases import Progress, align, metrics

MOST_ATOMS = 1000  # Of each demo. In a longer one, an atom stands for several steps.
ORDER = 8.0  # The distance from the first phase to the last, beside a deviation in each coordinate.
ENOUGH_DEMOS = 10
LATE = 0.85  # The share of the phases after which an episode can have finished.


class Ordered:
    """Couples an episode to each demo, and pays the growth of the largest return.

    It is PWIL with three changes. An atom's phase is one more coordinate. Distances are measured
    by how much the demos differ in the step's phase, so what they agree on matters most. And a
    step that has finished, in order and where the demos end, earns at least half of alpha, and all
    of it in the middle of their ends.

    Args:
        paths: each demo's (steps, d) atoms. Its last is the rest in which it ends, which takes
            the steps up to the horizon.
        floors: (d,), the least that each coordinate is taken to vary by.
        width: how many of the coordinates are the state.
    """

    def __init__(
        self,
        paths: list[Floats],
        floors: Floats,
        width: int,
        horizon: int,
        alpha: float,
        beta: float,
        capacity: bool = True,
        subsample: int = 1,
    ) -> None:
        # A few demos show too little of how the task varies, and many need little floor at its end.
        share = math.sqrt(ENOUGH_DEMOS / len(paths))
        doubt, ends = float(np.clip(share, 1, 2)), np.array([path[-1, :width] for path in paths])
        spread = np.vstack(paths)[:, :width].std(axis=0)
        self._ending = Ending(ends, spread, floors[:width] * np.clip(share, 0.25, 1), doubt)
        self.phases, aligned = align(paths, floors, width)
        self._scales, self._bases = map(np.ascontiguousarray, metrics(aligned, doubt * floors))
        self._width, self._horizon, self._alpha, self._beta = width, horizon, alpha, beta
        self._fills = capacity
        labels, steps, units = [], [], []
        for path in paths:
            followed = self.phases.follow(path[:, :width])
            stride = max(math.ceil(len(path) / MOST_ATOMS), subsample)
            kept = np.append(np.arange(0, len(path) - 1, stride), len(path) - 1)
            room = np.append(np.diff(kept), max(horizon - kept[-1], 1))
            order = np.argsort(followed[kept], kind="stable")
            labels.append(followed[kept[order]])
            steps.append(kept[order])
            units.append(room[order])
        self._atoms = np.vstack([path[kept] for path, kept in zip(paths, steps, strict=True)])
        self._firsts = np.cumsum([0, *map(len, steps)])
        self._labels, self._steps, self._full = map(np.concatenate, (labels, steps, units))
        self._play(paths[0][:1])  # The first live step must not wait for the compiler.
        self.reset()

    def reset(self) -> None:
        self._progress = Progress(self.phases)
        self._units = self._full.copy()
        self._behind = np.zeros(len(self._firsts) - 1)
        self._taken = 0

    @property
    def leader(self) -> int:
        """The demo that has paid most so far."""
        return int(self._behind.argmin())

    def step(self, x: Floats) -> float:
        self._check(x[None])
        return float(self._pay(x[None], np.array([self._progress.step(x[: self._width])]))[0][0])

    def play(self, atoms: Floats) -> Floats:
        """Each step's reward, from full capacity."""
        return self._play(atoms)[0]

    def matches(self, atoms: Floats) -> Indices:
        """For each of the first T steps, the step of the leading demo that it was sent to."""
        return self._steps[self._play(atoms)[1][:, self.leader]]

    def _play(self, atoms: Floats) -> tuple[Floats, Indices]:
        self._check(atoms)
        self.reset()
        return self._pay(atoms, self.phases.follow(atoms[:, : self._width]))

    def finished(self, states: Floats) -> Mask:
        """For each of an episode's states, whether the job is done there."""
        return self._finishing(states, self.phases.follow(states)) > 0

    def _finishing(self, states: Floats, phases: Indices) -> Floats:
        is_late = phases >= math.floor(LATE * (len(self.phases) - 1))
        return is_late * self._ending.pay(states)

    def _check(self, atoms: Floats) -> None:
        if atoms.shape[1] != self._atoms.shape[1] or not np.isfinite(atoms).all():
            raise OtilError(f"a step must be {self._atoms.shape[1]} finite numbers")

    def _pay(self, atoms: Floats, phases: Indices) -> tuple[Floats, Indices]:
        count = min(len(atoms), max(self._horizon - self._taken, 0))
        self._taken += count
        finishing = self._finishing(atoms[:count, : self._width], phases[:count])
        rewards, matched = np.zeros(len(atoms)), np.zeros((count, len(self._behind)), np.intp)
        rewards[:count] = np.maximum(finishing, sys.float_info.min)
        _couple(
            np.array(atoms[:count], np.float64, order="C"),
            phases,
            (self._atoms, self._labels, self._firsts, self._scales, self._bases),
            self._units,
            self._behind,
            self._beta,
            self._fills,
            rewards,
            matched,
        )
        return self._alpha * rewards, matched


@numba.njit(cache=True, nogil=True, fastmath={"contract", "reassoc"})
def _couple(
    steps: Floats,
    phases: Indices,
    demos: Any,
    units: Indices,
    behind: Floats,
    beta: float,
    fills: bool,
    rewards: Floats,
    matched: Indices,
) -> None:
    """Send each step to each demo's nearest atom with capacity. `rewards` holds their least.

    A demo's atoms are sorted by phase, so the search goes outwards from the step's own, and stops
    where the phase alone is too far.
    """
    atoms, labels, firsts, scales, bases = demos
    width, per_phase = steps.shape[1], ORDER / len(scales)
    z = np.empty(width)
    for t in range(len(steps)):
        x, phase = steps[t], phases[t]
        inverse, basis = 1 / scales[phase], bases[phase]
        for demo in range(len(behind)):
            first, end = firsts[demo], firsts[demo + 1]
            middle = first + np.searchsorted(labels[first:end], phase)
            best, found = np.inf, end - 1
            for start, stop, stride in ((middle, end, 1), (middle - 1, first - 1, -1)):
                for at in range(start, stop, stride):
                    lag = (per_phase * (labels[at] - phase)) ** 2
                    if lag >= best:
                        break
                    if units[at] <= 0:
                        continue
                    square = 0.0
                    for axis in range(width):
                        z[axis] = (x[axis] - atoms[at, axis]) * inverse[axis]
                        square += z[axis] * z[axis]
                    for row in range(len(basis)):
                        along = 0.0
                        for axis in range(width):
                            along += basis[row, axis] * z[axis]
                        square -= along * along
                    cost = max(square, 0.0) / width + lag
                    if cost < best:
                        best, found = cost, at
            units[found] -= fills
            matched[t, demo] = found
            behind[demo] -= max(math.exp(-beta * math.sqrt(best)), rewards[t])
        least = behind.min()
        rewards[t] = max(-least, rewards[t])
        behind -= least
