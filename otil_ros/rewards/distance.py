"""The units in which states are compared, and the exact distance between two sets of them."""

import os
from typing import Any

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.errors import OtilError

CONSTANT = 1e-6  # A coordinate whose standard deviation is below this is constant.
DENSE_PAIRS = 12_000_000  # Up to here POT keeps every pair's cost, in about 45 bytes.
MAX_PAIRS = 120_000_000  # Up to here it works them out as it goes, which is slower.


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
    (a, a_counts), (b, b_counts) = (
        np.unique(points, axis=0, return_counts=True) for points in (first, second)
    )
    if len(a) * len(b) > MAX_PAIRS:
        raise TooLarge(
            f"the exact distance is limited to {MAX_PAIRS:,} pairs of steps, "
            f"and this has {len(a):,} by {len(b):,}"
        )
    from scipy.spatial.distance import cdist  # Slow to import, and not needed for rewards.

    masses, options = (
        (a_counts / len(first), b_counts / len(second)),
        {"numItermax": 10**9, "log": True},
    )
    if len(a) * len(b) <= DENSE_PAIRS:
        cost, log = _solver().emd2(*masses, cdist(a, b), **options)
    else:
        cost, log = _solver().lp.emd2_lazy(a, b, *masses, "euclidean", **options)
    if log["warning"]:
        raise OtilError(f"the exact distance was not found: {log['warning']}")
    return float(cost)


def _solver() -> Any:
    """Import POT without the deep-learning libraries that it would pull in."""
    backends = ("PYTORCH", "JAX", "CUPY", "TENSORFLOW")
    added = {f"POT_BACKEND_DISABLE_{name}" for name in backends} - set(os.environ)
    os.environ.update(dict.fromkeys(added, "1"))
    try:
        import ot
    finally:
        for name in added:
            del os.environ[name]
    return ot
