"""Chooses the policy that a run delivers, without the task's reward."""

import math
from dataclasses import dataclass, field

import numpy as np

TOLERANCE = 0.05  # A share of the best score, within which a newer policy is preferred.
DOUBT = 1.5  # Or this many standard errors, where a trial has several episodes.


@dataclass
class Selection:
    """Now and then, the newest policy is given a trial of a few episodes, scored against the demos.

    It is delivered unless it is measurably worse than the best so far. A trial's steps are steps
    like any other: they are counted, and learned from.
    """

    due: int = 0
    """The step at which the next trial begins."""
    best: float | None = None
    variances: list[float] = field(default_factory=list)

    def judge(self, scores: list[float]) -> bool:
        mean = float(np.mean(scores))
        if len(scores) > 1:
            self.variances = [*self.variances[-4:], float(np.var(scores, ddof=1))]
        self.best = mean if self.best is None else max(self.best, mean)
        error = math.sqrt(2 * np.mean(self.variances or 0) / len(scores))
        return mean >= self.best - max(TOLERANCE * abs(self.best), DOUBT * error)

    def schedule(self, taken: int, trial_steps: int) -> None:
        """Trials take a quarter of the steps at first, and less as the run grows."""
        self.due = taken + max(3 * trial_steps, taken // 10)


def trial_episodes(horizon: int, steps: int) -> int:
    """Up to five episodes, within 1,000 steps and an eighth of the run."""
    return max(1, min(5, min(1000, steps // 8) // horizon))
