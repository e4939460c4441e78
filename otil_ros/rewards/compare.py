"""How far the demos are from each other."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.demos.load import Demos
from otil_ros.episodes.episode import Episode
from otil_ros.rewards.distance import in_threads, spread, wasserstein

if TYPE_CHECKING:
    from otil_ros.rewards.objective import Objective

BUDGET = 8_000_000  # Pairs of steps, over all pairs of demos. Past it, demos are thinned.
PAIRS = 6000  # Pairs of demos. Past it, each demo has fewer peers.
FEWEST_STEPS, MOST_STEPS, FEWEST_PEERS, MOST_PEERS = 40, 2000, 8, 30
ODD = 1.5  # An odd demo is this many times further from the rest than is usual.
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
    def odd_ones(self) -> list[int]:
        """The demos that stand out, the furthest first."""
        typical = self.typical
        count = (typical > ODD * np.median(typical)).sum() if len(typical) > 2 else 0
        return np.argsort(-typical, kind="stable")[:count].tolist()

    @property
    def odd_one(self) -> int | None:
        return next(iter(self.odd_ones), None)


def compare(demos: Demos) -> Comparison:
    """Every pair of up to 30 demos; with more, each against 8 to 30 that are evenly spread."""
    count = len(demos.episodes)
    wanted = min(count, int(np.clip(PAIRS // count, FEWEST_PEERS, MOST_PEERS)))
    peers = set(np.linspace(0, count - 1, wanted).astype(int).tolist())
    pairs = [(a, b) for a in sorted(peers) for b in range(count) if b > a or b not in peers]
    most = int(np.clip(math.isqrt(BUDGET // max(len(pairs), 1)), FEWEST_STEPS, MOST_STEPS))
    atoms = [demo.atoms for demo in demos.episodes]
    scale = spread(np.vstack(atoms), demos.layout.robot.reward.min_scale if demos.layout else 0)
    is_many, most = count > MOST_PEERS, min(most, max(map(len, atoms)))
    sizes = [most if is_many else min(len(each), most) for each in atoms]
    points = [_evenly(each, size) / scale for each, size in zip(atoms, sizes, strict=True)]
    jobs = [(points[a], points[b]) for a, b in pairs]
    found = _assignments(jobs) if is_many else in_threads(wasserstein, jobs)
    distances = np.where(np.eye(count, dtype=bool), 0.0, np.nan)
    for (a, b), distance in zip(pairs, found, strict=True):
        distances[a, b] = distances[b, a] = distance
    return Comparison(distances, most if pairs and sizes != list(map(len, atoms)) else None)


def _evenly(points: Floats, count: int) -> Floats:
    return points[((np.arange(count) + 0.5) * len(points) / count).astype(int)]


def _assignments(pairs: list[tuple[Floats, Floats]]) -> list[float]:
    """Between small sets of one size, W1 is an assignment, which is quicker to find."""
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    costs = (cdist(*pair) for pair in pairs)
    return [float(each[linear_sum_assignment(each)].mean()) for each in costs]


def demo_distances(objective: "Objective", steps: int) -> list[float]:
    """`Objective.distance` for the first `steps` of a few demos, each against the rest.

    A Gymnasium task's only demo is halved for this. A robot's gives nothing.
    """
    from otil_ros.rewards.objective import Objective  # Loads numba, which `compare` may not need.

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
