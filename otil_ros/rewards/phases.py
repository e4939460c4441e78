"""The demos, aligned to the phases of their task: what each phase looks like, and how it varies."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from otil_ros.arrays import Floats, Indices

MOST_PHASES = 48
POINTS = 3  # Points of a demo's path, for each phase that it is aligned to.
ROUNDS = 3
LEAD = 2.0  # The most phases by which waiting carries a position ahead.
RANK = 4  # The most directions in which coordinates are seen to vary together.


@dataclass(frozen=True)
class Phases:
    """A left-to-right hidden Markov model of the state. Both arrays are (phases, state)."""

    means: Floats
    scales: Floats
    dwell: float = 1.0
    """The steps that a demo usually spends in a phase."""

    def __len__(self) -> int:
        return len(self.means)

    def costs(self, states: Floats) -> Floats:
        """(..., phases): minus the log likelihood, with heavy tails."""
        squares = np.square((states[..., None, :] - self.means) / self.scales)
        return np.log((1 + squares / 4) ** 2.5 * self.scales).sum(axis=-1)

    def follow(self, states: Floats) -> Indices:
        """The phase at each step of an episode, as a `Progress` gives it."""
        progress = Progress(self)
        blocks = np.array_split(states, len(states) * self.means.size // 2**20 + 1)
        return np.array([progress.advance(c) for b in blocks for c in self.costs(b)], np.intp)

    def positions(self, states: Floats) -> Floats:
        """The position at each step of an episode, as a `Progress` gives it."""
        phases, steps = self.follow(states), np.arange(len(states))
        is_new = np.diff(np.maximum.accumulate(phases), prepend=0) > 0
        return self.position(phases, steps - np.maximum.accumulate(steps * is_new))

    def position(self, phase: Any, waited: Any) -> Any:
        """A phase, and more the longer it is since a new one was reached.

        Where a motion turns back, the state alone cannot tell the way in from the way out.
        """
        return np.minimum(phase + LEAD * waited / (waited + LEAD * self.dwell), len(self) - 0.5)


class Progress:
    """Follows an episode through the phases, by dynamic time warping with an open end.

    It waits while the robot is held up, and falls back when a step turns out to have failed.
    """

    def __init__(self, phases: Phases) -> None:
        self._phases = phases
        self._totals = np.full(len(phases), np.inf)
        self._totals[0] = 0
        self._furthest, self._waited = 0, -1

    def step(self, state: Floats) -> int:
        return self.advance(self._phases.costs(state))

    def position(self, state: Floats) -> float:
        """Take a step, as `step` does."""
        phase = self.step(state)
        self._waited = 0 if phase > self._furthest else self._waited + 1
        self._furthest = max(self._furthest, phase)
        return self._phases.position(phase, self._waited)

    def advance(self, costs: Floats) -> int:
        totals = self._totals
        totals[1:] = np.minimum(totals[1:], totals[:-1])
        totals += costs
        return int(totals.argmin())


def align(paths: list[Floats], floors: Floats, width: int) -> tuple[Phases, Floats]:
    """The phases of the first `width` coordinates, and each path at each: (paths, phases, d).

    No coordinate is taken to vary by less than its floor.
    """
    length = np.median([len(path) for path in paths])
    count = int(np.clip(length // POINTS, 2, MOST_PHASES))
    points = np.array([_evenly(path, floors, count * POINTS) for path in paths])
    labels = np.tile(np.arange(count).repeat(POINTS), (len(paths), 1))
    for turn in range(ROUNDS + 1):
        members = labels[:, None, :] == np.arange(count)[:, None]
        aligned = members @ points / members.sum(axis=2, keepdims=True)
        aligned[:, 0], aligned[:, -1] = points[:, 0], points[:, -1]
        means = aligned.mean(axis=0)
        scales = np.sqrt(aligned.var(axis=0) + np.gradient(means, axis=0) ** 2 / 4 + floors**2)
        phases = Phases(means[:, :width], scales[:, :width], float(length / count))
        if turn < ROUNDS:
            labels = _warp(np.array([phases.costs(each[:, :width]) for each in points]))
    return phases, aligned


def metrics(aligned: Floats, floors: Floats) -> tuple[Floats, Floats]:
    """For each phase, the `scale` and the `basis` of a Mahalanobis distance.

    With z = gap / scale, its square is |z|^2 - |basis z|^2. So a gap counts for little along a
    direction in which the demos differ, such as an arm's joints following the object's place.
    """
    gaps = (aligned - aligned.mean(axis=0)).transpose(1, 0, 2)
    scales = np.sqrt(0.25 * np.mean(gaps**2, axis=1) + floors**2)
    _, sizes, directions = np.linalg.svd(gaps / scales[:, None], full_matrices=False)
    variances = sizes[:, :RANK, None] ** 2 / len(aligned)
    return scales, directions[:, :RANK] * np.sqrt(variances / (1 + variances))


def _evenly(path: Floats, floors: Floats, count: int) -> Floats:
    """Points that are evenly spaced along the path, so that pauses take up none."""
    kept, travelled = [0], [0.0]
    scaled = path / floors
    for at in range(1, len(path), len(path) // 1000 + 1):
        if (gap := float(np.linalg.norm(scaled[at] - scaled[kept[-1]]))) > 1:
            kept.append(at)
            travelled.append(travelled[-1] + gap)
    times = np.interp(np.linspace(0, travelled[-1], count), travelled, kept)
    times[-1] = len(path) - 1
    return np.column_stack([np.interp(times, np.arange(len(path)), column) for column in path.T])


def _warp(costs: Floats) -> Indices:
    """(paths, points): the cheapest way through every phase in turn."""
    count, points, phases = costs.shape
    totals = np.full((count, phases), np.inf)
    totals[:, 0] = 0
    moved = np.zeros(costs.shape, bool)
    for at in range(1, points):
        moved[:, at, 1:] = totals[:, :-1] < totals[:, 1:]
        totals = np.where(moved[:, at], np.roll(totals, 1, axis=1), totals) + costs[:, at]
    labels = np.full((count, points), phases - 1)
    for at in range(points - 1, 0, -1):
        labels[:, at - 1] = labels[:, at] - moved[np.arange(count), at, labels[:, at]]
    return labels
