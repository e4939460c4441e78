"""Exact optimal transport under the Euclidean distance, in memory that is linear in the points.

A plan uses few of all pairs. The duals of a thinned problem tell which are likely; the simplex
method solves on those; and a pass over all pairs adds any that would lower the cost, until none
does. That last pass proves the plan optimal.
"""

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.rewards.simplex import AXES, PARENT, TILE, Ints, improve, price, star

THINNING = 5
UNTHINNED = 20_000  # Pairs. So few are solved with no guess.
OFFERS = 6  # Pairs that a pass may add for each point.
KEPT = 8  # Pairs for each point that outlast a round.
TOLERANCE = 1e-11  # As a share of the points' diameter.


def least_cost(sources: Floats, sinks: Floats, supply: Ints, demand: Ints) -> float:
    """The least sum of mass times distance, for whole positive masses of equal sums."""
    padded = (np.pad(points, ((0, 0), (0, -points.shape[1] % AXES))) for points in (sources, sinks))
    first, second = map(np.ascontiguousarray, padded)
    return _solve(first, second, supply, demand)[0]


def _solve(
    sources: Floats, sinks: Floats, supply: Ints, demand: Ints
) -> tuple[float, Floats, Ints]:
    """The least cost, the duals, and the (source, sink) pairs of the plan."""
    nodes = len(sources) + len(sinks)
    diameter = float(np.linalg.norm(np.ptp(np.vstack([sources, sinks]), axis=0)))
    tree, flows = star(nodes), np.concatenate([supply, demand, [0]], dtype=np.int64)
    costs = np.append(np.full(nodes, diameter), 0.0)
    duals, tolerance = costs.copy(), TOLERANCE * diameter
    (guess, pairs), bar = _guess(sources, sinks, supply, demand), np.inf
    lengths = np.zeros(len(pairs))
    for axis in np.vstack([sources, sinks]).T.copy():
        lengths += (axis[pairs[:, 0]] - axis[pairs[:, 1]]) ** 2
    lengths = np.sqrt(lengths)
    while True:
        pairs, lengths = _joined(pairs, lengths, *_offers(sources, sinks, guess, bar))
        pivots = improve(tree, flows, costs, duals, len(sources), pairs, lengths, tolerance)
        if not pivots and guess is duals:
            arcs = np.column_stack([np.arange(nodes), tree[:nodes, PARENT]])
            return float(flows @ costs), duals, np.sort(arcs[arcs[:, 1] < nodes], axis=1)
        guess, bar = duals, -tolerance
        if len(pairs) > KEPT * nodes:
            pairs, lengths = _tightest(pairs, lengths, duals, KEPT * nodes)


def _offers(sources: Floats, sinks: Floats, duals: Floats, bar: float) -> tuple[Ints, Floats]:
    """The pairs that promise most under these duals, and their lengths."""
    reduced, others = _lowest(sources, sinks, duals, OFFERS, bar)
    reduced += duals[: len(reduced), None]
    reduced += duals[others]
    own = np.arange(len(others), dtype=np.int32)[:, None]
    pairs = np.stack([np.minimum(own, others), np.maximum(own, others)], axis=2)
    return pairs[others >= 0], reduced[others >= 0]


def _joined(pairs: Ints, lengths: Floats, more: Ints, their_lengths: Floats) -> tuple[Ints, Floats]:
    """Shuffled, so that each block that the simplex method scans is a fair sample."""
    pairs, lengths = np.concatenate([pairs, more]), np.concatenate([lengths, their_lengths])
    for rows in (pairs.view(np.int64).ravel(), lengths):
        np.random.default_rng(0).shuffle(rows)
    return pairs, lengths


def _tightest(pairs: Ints, lengths: Floats, duals: Floats, count: int) -> tuple[Ints, Floats]:
    slack = lengths - duals[pairs[:, 0]]
    slack -= duals[pairs[:, 1]]
    kept = np.argpartition(slack, count)[:count]
    return pairs.take(kept, axis=0), lengths[kept]


def _guess(sources: Floats, sinks: Floats, supply: Ints, demand: Ints) -> tuple[Floats, Ints]:
    """Solve for every few points. Returns the duals' c-transform, and the pairs of that plan."""
    n, m = len(sources), len(sinks)
    if n * m <= UNTHINNED:
        return np.zeros(n + m), np.empty((0, 2), np.int32)
    rows, columns = np.arange(0, n, THINNING), np.arange(0, m, THINNING)
    masses = np.add.reduceat(supply, rows), np.add.reduceat(demand, columns)
    _, duals, plan = _solve(sources[rows], sinks[columns], *masses)
    duals = duals[: len(rows)]
    of_sinks = _lowest(sources[rows], sinks, np.append(duals, np.zeros(m)))[0][len(rows) :, 0]
    of_sources = _lowest(sources, sinks[columns], np.append(np.zeros(n), of_sinks[columns]))[0]
    plan = plan[:0] if _is_rough(sources) or _is_rough(sinks) else plan
    firsts = np.append(rows, n + columns).astype(np.int32)[plan]
    pairs = (firsts[:, None] + np.argwhere(np.ones((THINNING, THINNING))).astype(np.int32)).reshape(
        -1, 2
    )
    return np.append(of_sources[:n, 0], of_sinks), np.minimum(
        pairs, np.array([n - 1, n + m - 1], np.int32)
    )


def _is_rough(points: Floats) -> bool:
    """Whether a point says little of the next, so that a thinned plan says little of either."""
    steps = np.linalg.norm(np.diff(points, axis=0), axis=1).sum()
    return bool(steps > 0.2 * np.linalg.norm(points - points.mean(axis=0), axis=1).sum())


def _lowest(
    sources: Floats, sinks: Floats, duals: Floats, count: int = 1, bar: float = np.inf
) -> tuple[Floats, Ints]:
    """Each node's `count` lowest reduced costs under `bar`, and their other ends, or -1."""
    tiles = np.pad(sinks, ((0, -len(sinks) % TILE), (0, 0))).reshape(-1, TILE, sinks.shape[1])
    shape = len(sources) + len(sinks), count
    reduced, others = np.full(shape, bar), np.full(shape, -1, np.int32)
    order = np.random.default_rng(0).permutation(len(sources))  # Along a path, each is a new best.
    price(sources, tiles.transpose(0, 2, 1).copy(), duals, order, reduced, others)
    return reduced, others
