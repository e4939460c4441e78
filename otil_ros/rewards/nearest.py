"""PWIL against whichever demo suits the episode best."""

import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.rewards.pwil import PWIL


class Nearest:
    """Runs several couplings side by side, and pays the growth of the largest return.

    An episode's return is then that of its best demo, though no step looks ahead, and every
    reward still lies in (0, alpha]. With one coupling, this is that coupling.
    """

    def __init__(self, couplings: list[PWIL]) -> None:
        self.couplings = couplings
        self.reset()

    def reset(self) -> None:
        for coupling in self.couplings:
            coupling.reset()
        self._behind = [0.0] * len(self.couplings)

    def step(self, x: Floats) -> float:
        gains = [c.step(x) - behind for c, behind in zip(self.couplings, self._behind, strict=True)]
        reward = max(gains)
        self._behind = [reward - gain for gain in gains]
        return reward

    def play(self, atoms: Floats) -> Floats:
        """Each step's reward, from full capacity."""
        self.reset()
        return np.array([self.step(atom) for atom in atoms])

    def matches(self, atoms: Floats) -> Indices:
        """For each of the first T steps, the leading coupling's atom that took most of it."""
        return self.couplings[self.leader].matches(atoms)

    @property
    def leader(self) -> int:
        """The coupling that has paid most so far."""
        return self._behind.index(min(self._behind))
