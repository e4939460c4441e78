"""Where in the task an episode leaves what the demos did, and which signal shows it first."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.episodes.episode import Episode
from otil_ros.rewards.objective import Objective

STAGES, NEARBY = 40, 2  # A step is compared with those up to NEARBY stages before and after.
APART = 0.5  # Deviations outside their range.
LASTING = 0.8  # It must stay so for this share of the steps that are left, or get no further.


@dataclass(frozen=True)
class Parting:
    episode: Episode
    step: int
    progress: float
    column: int | None
    """The coordinate of the state that strays most; None where the episode only got stuck."""


class Corridor:
    """The range of each coordinate at each stage of the task, over episodes that did the job."""

    def __init__(
        self, objective: Objective, demos: Sequence[Episode], good: Sequence[Episode]
    ) -> None:
        self._objective, everything = objective, [*demos, *good]
        states = np.vstack([episode.states for episode in everything])
        progress = [objective.progress(episode) for episode in everything]
        stages = _stage(np.concatenate(progress))
        self._scale = np.maximum(states.std(axis=0), objective.scale[: states.shape[1]])
        self._low, self._high = np.empty((2, STAGES + 1, states.shape[1]))
        for stage in range(STAGES + 1):
            gaps = np.abs(stages - stage) if objective.has_end else 0 * stages
            near = states[gaps <= max(gaps.min(), NEARBY)]
            self._low[stage], self._high[stage] = near.min(axis=0), near.max(axis=0)
        self._reached = [np.maximum.accumulate(each) for each in progress[: len(demos)]]

    def step_of(self, progress: float) -> float:
        """The step at which the middle demo has come so far."""
        return float(np.median([np.searchsorted(each, progress) for each in self._reached]))

    def parting(self, episode: Episode) -> Parting:
        progress = self._objective.progress(episode)
        stages, states = _stage(progress), episode.states
        outside = np.maximum(self._low[stages] - states, states - self._high[stages]) / self._scale
        is_apart = outside.max(axis=1) > APART
        share = is_apart[::-1].cumsum()[::-1] / np.arange(len(episode), 0, -1)
        is_last_stage = stages >= stages[-1] - NEARBY
        if not (is_lost := is_apart & ((share >= LASTING) | is_last_stage)).any():
            step = int((progress >= progress[-1]).argmax())
            return Parting(episode, step, float(progress[step]), None)
        step = int(is_lost.argmax())
        column = int(outside[step].argmax())
        while step and outside[step - 1, column] > APART / 5:  # Back to where it began to stray.
            step -= 1
        return Parting(episode, step, float(progress[step]), column)


def _stage(progress: Floats) -> Indices:
    return np.rint(progress * STAGES).astype(np.intp)
