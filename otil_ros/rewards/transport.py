"""Exact optimal transport under the Euclidean distance, by POT's network simplex.

A plan uses few of all pairs, so a large problem is solved by column generation. A thinned problem
tells which pairs are likely; POT solves on those; and a pass over all pairs adds any that would
lower the cost, until none does. That last pass proves the plan optimal.
"""

from typing import NamedTuple

import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.errors import OtilError
from otil_ros.rewards.pot import solver

DENSE_PAIRS = 40_000  # Up to here POT is given every pair.
THINNING = 3
LOPSIDED = 6  # A side with this many times fewer points than the other is not thinned.
OFFERS = 4  # Pairs that a pass may add for each point.
MAX_PIVOTS = 10**9
TOLERANCE = 1e-9  # As a share of the points' diameter. Much less is lost in POT's rounding.


class _Plan(NamedTuple):
    cost: float
    duals: Floats
    """Of the sources, then the sinks."""
    pairs: Indices
    """Those that carry mass, each as source * len(sinks) + sink."""


def least_cost(sources: Floats, sinks: Floats, supply: Indices, demand: Indices) -> float:
    """The least sum of mass times distance, for whole positive masses of equal sums."""
    diameter = float(np.linalg.norm(np.ptp(np.vstack([sources, sinks]), axis=0))) or 1.0
    masses = supply.astype(np.float64), demand.astype(np.float64)
    return diameter * _solve(sources / diameter, sinks / diameter, *masses).cost


def _solve(sources: Floats, sinks: Floats, supply: Floats, demand: Floats) -> _Plan:
    n, m = len(sources), len(sinks)
    if n * m <= DENSE_PAIRS:
        return _solve_on(np.arange(n * m), sources, sinks, supply, demand)
    pairs, duals = _guess(sources, sinks, supply, demand)
    pairs = _union(pairs, _offers(sources, sinks, duals, np.inf))
    while True:
        plan = _solve_on(pairs, sources, sinks, supply, demand, duals)
        more = _union(pairs, _offers(sources, sinks, plan.duals, -TOLERANCE))
        if len(more) == len(pairs):
            return plan
        pairs, duals = more, plan.duals


def _solve_on(
    pairs: Indices,
    sources: Floats,
    sinks: Floats,
    supply: Floats,
    demand: Floats,
    duals: Floats | None = None,
) -> _Plan:
    """The best plan that uses only these pairs. `ot.emd` would drop the warm start."""
    rows, columns = np.divmod(pairs, len(sinks))
    squares = np.zeros(len(pairs))
    for x, y in zip(sources.T.copy(), sinks.T.copy(), strict=True):
        squares += (x[rows] - y[columns]) ** 2
    start = () if duals is None else np.split(duals, [len(sources)])
    arcs = rows.view(np.uint64), columns.view(np.uint64), np.sqrt(squares)
    rows, columns, _, cost, u, v, status = solver().emd_c_sparse(
        supply, demand, *arcs, MAX_PIVOTS, *start
    )
    if warning := solver().check_result(status):
        raise OtilError(f"the exact distance was not found: {warning}")
    return _Plan(float(cost), np.append(u, v), (rows * len(sinks) + columns).astype(np.int64))


def _guess(
    sources: Floats, sinks: Floats, supply: Floats, demand: Floats
) -> tuple[Indices, Floats]:
    """Solve for every few points. Returns pairs that can carry all the mass, and likely duals."""
    from otil_ros.rewards.pricing import lowest  # Loads numba, which small problems do without.

    n, m = len(sources), len(sinks)
    down, across = (THINNING if size * LOPSIDED > max(n, m) else 1 for size in (n, m))
    rows, columns = np.arange(0, n, down), np.arange(0, m, across)
    masses = np.add.reduceat(supply, rows), np.add.reduceat(demand, columns)
    plan = _solve(sources[rows], sinks[columns], *masses)
    known = np.append(plan.duals[: len(rows)], np.zeros(m))
    v = lowest(sources[rows], sinks, known)[0][len(rows) :, 0]
    u = lowest(sources, sinks[columns], np.append(np.zeros(n), v[columns]))[0][:n, 0]
    i, j = np.divmod(plan.pairs[:, None], len(columns))
    i, j = down * i + np.arange(down), across * j + np.arange(across)
    pairs = np.minimum(i, n - 1)[:, :, None] * m + np.minimum(j, m - 1)[:, None]
    return pairs.ravel(), np.append(u, v)


def _offers(sources: Floats, sinks: Floats, duals: Floats, bar: float) -> Indices:
    """The pairs that promise most under these duals."""
    from otil_ros.rewards.pricing import lowest

    others = lowest(sources, sinks, duals, OFFERS, bar)[1]
    own, others = np.nonzero(others >= 0)[0], others[others >= 0]
    return np.minimum(own, others) * len(sinks) + np.maximum(own, others) - len(sources)


def _union(pairs: Indices, more: Indices) -> Indices:
    """Many times quicker than `np.union1d`, which hashes."""
    both = np.sort(np.append(pairs, more))
    return both[np.diff(both, prepend=-1) > 0]
