"""Whether something that a camera follows matters to the task, judged with no labels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from otil_ros.arrays import Floats, Indices, Mask

PHASES = 8
STILL = 0.004  # In image widths.


@dataclass(frozen=True)
class Samples:
    """Moments of the demos, in order. A *track* has x, y and size for each, or zeros."""

    demos: Indices
    phases: Floats
    """From 0 at the start of a demo to 1 at its end."""
    poses: Floats
    """What the robot knows without cameras."""

    @cached_property
    def spans(self) -> list[Indices]:
        return [np.flatnonzero(self.demos == demo) for demo in np.unique(self.demos)]

    @cached_property
    def _kernel(self) -> Floats:
        poses = self.poses - self.poses.mean(axis=0)
        poses = poses / np.maximum(poses.std(axis=0), 0.1 * poses.std(axis=0).max() + 1e-9)
        products = poses @ poses.T / poses.shape[1]
        squares = np.diag(products)[:, None] + np.diag(products) - 2 * products
        return np.asarray(1 + products + np.exp(-squares / 2) + 0.02 * np.eye(len(poses)))

    def is_steady(self, track: Floats) -> bool:
        """Whether it is seen in most demos, and moves as a thing does, with few leaps."""
        is_seen = track[:, 2] > 0
        if np.mean([is_seen[span].mean() > 0.3 for span in self.spans]) < 0.7:
            return False
        runs = is_seen[2:] & is_seen[1:-1] & is_seen[:-2] & (self.demos[2:] == self.demos[:-2])
        bends = np.linalg.norm(np.diff(track[:, :2], 2, axis=0), axis=1)[runs]
        return bool(
            runs.any() and np.quantile(bends, 0.8) < 0.03 + np.median(track[is_seen, 2]) / 2
        )

    def is_moved(self, track: Floats) -> bool:
        """Whether it lies still while the robot sets off, and is later taken elsewhere."""
        verdicts = []
        for span in self.spans:
            seen = span[track[span, 2] > 0]
            if len(seen) < 4 or self.phases[seen[0]] > 0.3:
                verdicts.append(False)
                continue
            own, size = track[seen], track[seen[0], 2]
            shifts = np.linalg.norm(own[:, :2] - own[0, :2], axis=1)
            travel = np.linalg.norm(self.poses[seen] - self.poses[seen[0]], axis=1)
            is_still = np.maximum.accumulate(shifts) < STILL + 0.1 * size
            is_whole = (own[:, 2] > 0.6 * size) & (own[:, 2] < 1.7 * size)
            has_waited = travel[is_still].max() > 0.15 * travel.max()
            verdicts.append(has_waited and is_whole.mean() > 0.5 and shifts[-1] > 0.6 * size)
        return bool(np.mean(verdicts) > 0.55)

    def errors(self, track: Floats) -> Floats:
        """For each phase, how far off the robot's pose predicts it in a demo that is left out."""
        seen = np.flatnonzero(track[:, 2] > 0)
        inverse = np.linalg.inv(self._kernel[np.ix_(seen, seen)])
        weights = inverse @ (track[seen, :2] - track[seen, :2].mean(axis=0))
        misses = np.zeros(len(seen))
        for demo in np.unique(self.demos[seen]):
            own = self.demos[seen] == demo
            left_out = np.linalg.solve(inverse[np.ix_(own, own)], weights[own])
            misses[own] = np.linalg.norm(left_out, axis=1)
        phases = np.minimum(self.phases[seen] * PHASES, PHASES - 1).astype(int)
        parts: list[Mask] = [phases == phase for phase in range(PHASES)]
        least = len(self.phases) / PHASES / 2
        return np.array([np.median(misses[part]) for part in parts if part.sum() > least])

    def pull(self, track: Floats) -> float:
        """Above 1 if the robot's pose does not tell where it starts, and later does.

        The robot has then gone to it, or put it in its place. The arm and its shadow are
        explained all along, and a bystander never is.
        """
        if len(self.spans) < 4 or len(errors := self.errors(track)) < 3:
            return 0.0
        sizes = track[track[:, 2] > 0, 2]
        floor = STILL + 0.06 * np.quantile(sizes, 0.25)
        return float(errors[:2].max() / (2.8 * max(errors[2:].min(), floor)))
