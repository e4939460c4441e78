"""How the demos end, and so whether an episode got the job done."""

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.rewards.phases import metrics

DEVIATIONS = 3.0  # Of the demos' last states, within which each coordinate must end.
TOGETHER = 5.0  # Deviations from where the other coordinates say that it should be.


class Ending:
    """`states` are the demos' last, (demos, state), and `spread` is the deviation of all theirs.

    `doubt` widens what counts as their end.
    """

    def __init__(self, states: Floats, spread: Floats, floors: Floats, doubt: float) -> None:
        self._centre = states.mean(axis=0)
        self._room = doubt * (DEVIATIONS * states.std(axis=0) + floors)
        (self._scale,), (self._basis,) = metrics(states[:, None], doubt * floors)
        self._residual = TOGETHER * np.sqrt(1 - np.square(self._basis).sum(axis=0))
        narrowing = np.square(spread / self._room) + 1e-9
        self._weights = narrowing / narrowing.sum()

    def pay(self, states: Floats) -> Floats:
        """0 where a state is no such end; else from 1/2, to 1 in the middle of the demos' ends.

        A coordinate counts towards that middle by how much the demos narrow it down.
        """
        gaps = states - self._centre
        scaled = gaps / self._scale
        together = (scaled - scaled @ self._basis.T @ self._basis) / self._residual
        offsets = np.maximum(np.abs(gaps / self._room), np.abs(together))
        mean = np.sqrt(np.square(offsets) @ self._weights)
        return (offsets.max(axis=-1) <= 1) * (1 + np.exp(-DEVIATIONS * mean)) / 2
