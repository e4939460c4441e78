"""How far the demos are from each other."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.demos.load import Demos
from otil_ros.episodes.episode import Episode
from otil_ros.rewards.distance import spread, wasserstein
from otil_ros.rewards.objective import Objective

BUDGET = 12_000_000  # Pairs of steps, over all pairs of demos. Past it, demos are thinned.
FEWEST_STEPS, MOST_STEPS, MOST_PEERS = 50, 2000, 30
ODD = 1.5  # The odd one out is this many times further from the rest than is usual.
LEFT_OUT = 5


@dataclass(frozen=True)
class Comparison:
    distances: Floats
    """The exact W1 of each pair; NaN for a pair that was not compared."""
    steps: int | None
    """The evenly spaced steps that stood for each demo, if they were thinned."""

    @property
    def typical(self) -> Floats:
        """Each demo's median distance to the others."""
        count = len(self.distances)
        others = self.distances[~np.eye(count, dtype=bool)].reshape(count, -1)
        return np.nanmedian(others, axis=1) if count > 1 else np.zeros(1)

    @property
    def odd_one(self) -> int | None:
        typical = self.typical
        stands_out = len(typical) > 2 and typical.max() > ODD * np.median(typical)
        return int(typical.argmax()) if stands_out else None


def compare(demos: Demos) -> Comparison:
    """Every pair of up to 30 demos; with more, each against 30 that are evenly spread."""
    count = len(demos.episodes)
    peers = set(np.linspace(0, count - 1, min(count, MOST_PEERS)).astype(int).tolist())
    pairs = [pair for pair in combinations(range(count), 2) if peers & set(pair)]
    most = int(np.clip(math.isqrt(BUDGET // max(len(pairs), 1)), FEWEST_STEPS, MOST_STEPS))
    atoms = [demo.atoms for demo in demos.episodes]
    scale = spread(np.vstack(atoms), demos.layout.robot.reward.min_scale if demos.layout else 0)
    points = [a[np.linspace(0, len(a) - 1, min(len(a), most)).astype(int)] / scale for a in atoms]
    distances = np.where(np.eye(count), 0.0, np.nan)
    for a, b in pairs:
        distances[a, b] = distances[b, a] = wasserstein(points[a], points[b])
    return Comparison(distances, most if pairs and max(map(len, atoms)) > most else None)


def demo_distances(objective: Objective, steps: int) -> list[float]:
    """`Objective.distance` for the first `steps` of a few demos, each against the rest.

    A Gymnasium task's only demo is halved for this. A robot's gives nothing.
    """
    demos, horizon = objective.demos, objective.horizon
    if len(demos) == 1 and not objective.layout and len(demos[0]) > 1:
        half = len(demos[0]) // 2
        demos, horizon = [demos[0][half:], demos[0][:half]], max(horizon // 2, 1)
    settings = objective.settings.model_dump() | {"beta": objective.beta}

    def distance(demo: Episode) -> float:
        others = Demos([other for other in demos if other is not demo], objective.layout)
        rest = Objective(others, horizon, settings | {"subsample": 1})
        return rest.distance(rest.rewards(demo[:steps]))

    is_measurable = len(demos) > 1 and objective.settings.subsample == 1
    return [distance(demo) for demo in demos[:LEFT_OUT]] if is_measurable else []
