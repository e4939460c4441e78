"""How a run shares out its steps between exploring and trials, and how much it learns from each."""

from dataclasses import dataclass

import numpy as np

from otil_ros.learning.settings import Settings
from otil_ros.rewards.objective import Objective

# All of these are in decisions.
LONGEST_RUN = 120_000  # Of a run that is left to stop by itself.
ROUND = 10_000  # From one trial to the next, or a quarter of a shorter run.
BATCH = 200  # Collected while the networks are updated.

TRIAL_SHARE, MOST_EPISODES = 0.25, 50
ENOUGH_UPDATES, UPDATES = 20_000, (0.5, 4.0)  # A short run, as on a robot, makes more of each step.


@dataclass(frozen=True)
class Schedule:
    """Everything that it gives is in steps, or else in episodes or updates."""

    objective: Objective
    settings: Settings
    period: int
    asked: int | None

    @property
    def steps(self) -> int:
        return LONGEST_RUN * self.period if self.asked is None else self.asked

    @property
    def whole(self) -> int:
        """An episode. Where the demos end the task, the horizon is only as long as the longest."""
        return self.objective.horizon * (2 if self.objective.ends_early else 1)

    @property
    def round(self) -> int:
        return max(min(ROUND * self.period, self.steps // 4), 3 * self.whole)

    @property
    def trial_episodes(self) -> int:
        fitting = round(TRIAL_SHARE * self.round / self.objective.horizon)
        return min(max(fitting, 1), MOST_EPISODES)

    @property
    def batch(self) -> int:
        return BATCH * self.period

    def exploring(self, taken: int) -> int:
        """Where a task's start is its hardest part, short episodes practise it."""
        if not self.settings.practice:
            return self.whole
        share = np.random.default_rng(taken).choice([0.5, 0.5, 1, 2])
        return min(int(share * max(self.settings.practice, taken / 30)), self.whole)

    def updates(self, steps: int) -> int:
        usual = float(np.clip(ENOUGH_UPDATES * self.period / max(self.steps, 1), *UPDATES))
        return round((self.settings.updates_per_step or usual) * steps / self.period)
