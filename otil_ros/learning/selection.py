"""Chooses the policy that a run delivers, without the task's reward."""

import math
from dataclasses import dataclass, field

import numpy as np

TOLERANCE = 0.05  # A share of the best score, within which a newer policy is preferred.
DOUBT = 1.5  # Or this many standard errors, going by the last five trials.
YOUNG = 9  # Trials' worth of steps, before which a guarded policy is not challenged.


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
    guarded: bool = False
    """Whether the delivered policy yields only to a better one, and to no young one."""
    defences: list[float] = field(default_factory=list)

    def defend(self, score: float) -> None:
        """Count another episode of the guarded policy. One that falls at times is easy to beat."""
        self.defences.append(score)
        self.best = float(np.mean(self.defences) - np.std(self.defences) / 2)

    def judge(self, scores: list[float]) -> bool:
        """While falls are common, one more is no proof that a policy is worse."""
        mean = float(np.mean(scores))
        error = math.sqrt(2 * np.mean(self.variances or 0) / len(scores))
        if len(scores) > 1:
            self.variances = [*self.variances[-4:], float(np.var(scores, ddof=1))]
        if self.guarded and self.best is not None:
            if mean < self.best + TOLERANCE * abs(self.best):
                return False
            self.guarded = False
        self.best = mean if self.best is None else max(self.best, mean)
        return mean >= self.best - max(TOLERANCE * abs(self.best), DOUBT * error)

    def schedule(self, taken: int, trial_steps: int) -> None:
        """Trials take a third of the steps at first, and less as the run grows."""
        due = taken + max(2 * trial_steps, taken // 10)
        self.due = max(due, YOUNG * trial_steps) if self.guarded else due
