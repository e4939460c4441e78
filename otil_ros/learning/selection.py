"""Chooses the policy that a run delivers, and when to stop, without the task's reward."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

DOUBT = 0.04  # A newer policy is preferred within a standard error of the best, and at most this.
DONE = 0.98  # A run has converged when this share of episodes end as the demos do,
STREAK = 3  # in this many trials in a row,
GAIN = 0.03  # and the last of them gained less than this;
PATIENCE = 6  # or when this many trials have brought no better policy.


class Trial(NamedTuple):
    version: int
    """Of the policy that drove."""
    episodes: int
    as_demos: int
    """How many of the episodes ended as the demos do."""
    score: float
    """The mean of: 1 for such an episode, plus its share of the best return."""
    error: float
    """The standard error of that."""


@dataclass
class Selection:
    """Now and then the newest policy is given a trial, and is delivered unless it does worse.

    A trial's steps are steps like any other: they are counted, and learned from.
    """

    due: int = 0
    """The step at which the next trial begins."""
    trials: list[Trial] = field(default_factory=list)
    """The first is of the policy that the run started from."""
    delivered: int = 0
    """Which of them is of the delivered policy."""

    def __post_init__(self) -> None:
        self.trials = [Trial(*each) for each in self.trials]

    def judge(self, version: int, verdicts: list[bool], returns: list[float]) -> bool:
        """Whether to deliver the policy. It must finish as often as the first, and outscore it."""
        scores = np.add(verdicts, returns)
        error = float(scores.std() / np.sqrt(len(scores)))
        trial = Trial(version, len(scores), sum(verdicts), float(scores.mean()), error)
        self.trials.append(trial)
        first, best = self.trials[0], self.trials[self.delivered]
        keeps_up = trial.as_demos / trial.episodes >= first.as_demos / first.episodes - DOUBT
        least = max(best.score, max(each.score for each in self.trials) - DOUBT)
        least -= min(error, DOUBT)
        if trial is not first:
            least = max(least, first.score + np.hypot(error, first.error))
        if is_chosen := bool(keeps_up and trial.score >= least):
            self.delivered = len(self.trials) - 1
        return is_chosen

    @property
    def has_converged(self) -> bool:
        scores, last = [each.score for each in self.trials], self.trials[1:][-STREAK:]
        if len(last) < STREAK:
            return False
        is_done = all(each.as_demos >= DONE * each.episodes for each in last)
        is_level = scores[-1] < max(scores[:-1]) + GAIN
        return (is_done and is_level) or len(scores) - 1 - int(np.argmax(scores)) >= PATIENCE
