"""The units in which states are compared, and the exact distance between two sets of them."""

import os
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from multiprocessing.pool import ThreadPool
from typing import Any, TypeVar

import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import OtilError
from otil_ros.rewards.transport import least_cost

CONSTANT = 1e-6  # A coordinate whose standard deviation is below this is constant.
MAX_PAIRS = 250_000_000
LEAST_COST = ContextVar("least_cost", default=least_cost)  # A thread may solve elsewhere.

Result = TypeVar("Result")


class TooLarge(OtilError):
    pass


def spread(points: Floats, min_scale: float = 0.0) -> Floats:
    """The standard deviation of each column, and at least `min_scale`.

    A constant column gets 1, so that sensor noise on it is not magnified.
    """
    sigma = (points - points[0]).std(axis=0)
    return np.where(sigma < CONSTANT, 1.0, np.maximum(sigma, min_scale))


def wasserstein(first: Floats, second: Floats) -> float:
    """The exact W1 between uniform measures on the rows of (n, d) and (m, d) arrays."""
    points, masses = _net_masses(first, second)
    sends = masses > 0
    n, m = int(sends.sum()), int((~sends).sum())
    if n * m > MAX_PAIRS:
        raise TooLarge(
            f"the exact distance is limited to {MAX_PAIRS:,} pairs of steps, "
            f"and this has {n:,} by {m:,}"
        )
    if not n:
        return 0.0
    cost = LEAST_COST.get()(points[sends], points[~sends], masses[sends], -masses[~sends])
    return cost / (len(first) * len(second))


def in_threads(measure: Callable[..., Result], jobs: Iterable[tuple[Any, ...]]) -> list[Result]:
    """`measure(*job)` for each job, on every core. The exact distance releases the GIL.

    Unlike an executor's, these threads do not keep the process alive after Ctrl-C.
    """
    with ThreadPool(min(len(os.sched_getaffinity(0)), 16)) as pool:
        return [result.get() for result in [pool.apply_async(measure, job) for job in jobs]]


def _net_masses(first: Floats, second: Floats) -> tuple[Floats, Indices]:
    """The distinct points, in order, with the mass that each sends; in units of 1 / (n m).

    Under a metric, mass that is already in place never moves.
    """
    points = np.vstack([first, second], dtype=np.float64)
    masses = np.repeat([len(second), -len(first)], [len(first), len(second)])
    order = np.lexsort(points.T)
    starts = np.flatnonzero(np.append(True, np.diff(points[order], axis=0).any(axis=1)))
    net = np.zeros_like(masses)
    net[order[starts]] = np.add.reduceat(masses[order], starts)
    return points[net != 0], net[net != 0]
