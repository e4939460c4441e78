"""How long episodes may run during training."""

from dataclasses import dataclass

import numpy as np

from otil_ros.rewards.objective import Objective

LONG = 600  # Steps. A longer task's start is its hardest part, and short episodes practise it.
TRIAL_STEPS = 1000


def is_long(objective: Objective) -> bool:
    """Whether this is a long Gymnasium task that its demos do not finish."""
    return not (objective.layout or objective.ends_early) and objective.horizon > LONG


@dataclass(frozen=True)
class Lengths:
    """A robot's episodes run to the horizon. A Gymnasium task's long ones are stopped early."""

    objective: Objective
    practice: int

    @property
    def _whole(self) -> int:
        """In a task that the demos finish, the horizon is only as long as the longest of them."""
        return self.objective.horizon * (2 if self.objective.ends_early else 1)

    def exploring(self, taken: int) -> int:
        if not is_long(self.objective):
            return self._whole
        share = np.random.default_rng(taken).choice([0.5, 0.5, 1, 2])
        return int(share * max(self.practice, taken / 30))

    def trial(self, steps: int) -> list[int]:
        """Up to five episodes, within 1,000 steps and an eighth of a run of `steps`."""
        horizon = self.objective.horizon
        if is_long(self.objective):
            return [horizon // 3] * 3
        return [self._whole] * max(1, min(5, min(TRIAL_STEPS, steps // 8) // horizon))
