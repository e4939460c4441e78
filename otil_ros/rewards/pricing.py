"""Searches all pairs of points for those that would improve a transport plan.

The kernel releases the GIL, and needs no array of all pairs.
"""

import math
from typing import Any

import numba
import numpy as np

from otil_ros.arrays import Floats, Indices

TILE = 128  # Sinks whose coordinates stay in the first-level cache.
AXES = 8  # Coordinates that are summed in one pass.

_helper = numba.njit(_nrt=False, forceinline=True, fastmath={"contract"})


def lowest(
    sources: Floats, sinks: Floats, duals: Floats, count: int = 1, bar: float = np.inf
) -> tuple[Floats, Indices]:
    """Each point's `count` lowest reduced costs under `bar`, and their other ends, or -1.

    Points are numbered as in `duals`: the sources, then the sinks.
    """
    axes = 0, -sources.shape[1] % AXES
    points = np.ascontiguousarray(np.pad(sources, ((0, 0), axes)))
    tiles = np.pad(sinks, ((0, -len(sinks) % TILE), axes)).reshape(-1, TILE, points.shape[1])
    reduced, others = np.full((len(duals), count), bar), np.full((len(duals), count), -1)
    order = np.random.default_rng(0).permutation(len(sources))  # Along a path, each is a new best.
    _price(points, tiles.transpose(0, 2, 1).copy(), duals, order, reduced, others)
    return reduced, others


@_helper
def _offer(reduced: Any, others: Any, node: int, other: int, value: float) -> None:
    at = reduced.shape[1] - 1
    while at and reduced[node, at - 1] > value:
        reduced[node, at], others[node, at] = reduced[node, at - 1], others[node, at - 1]
        at -= 1
    reduced[node, at], others[node, at] = value, other


@_helper
def _squares(point: Any, tile: Any, squares: Any) -> None:
    for axis in range(0, len(point), AXES):
        x, y = point[axis : axis + AXES], tile[axis : axis + AXES]
        a, b, c, d, e, f, g, h = x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7]
        for j in range(len(squares)):
            near = (y[0, j] - a) ** 2 + (y[1, j] - b) ** 2 + (y[2, j] - c) ** 2 + (y[3, j] - d) ** 2
            far = (y[4, j] - e) ** 2 + (y[5, j] - f) ** 2 + (y[6, j] - g) ** 2 + (y[7, j] - h) ** 2
            squares[j] = near + far + (squares[j] if axis else 0.0)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _price(
    points: Floats, tiles: Floats, duals: Floats, order: Indices, reduced: Floats, others: Indices
) -> None:
    """Find each node's pairs of the lowest reduced cost: the distance less both duals.

    `points` are the sources, visited in `order`, and `tiles` the sinks as (tiles, d, TILE); d is a
    multiple of AXES. `reduced` and `others` are (nodes, k), lowest first, and take only what is
    lower than they hold.
    """
    last = reduced.shape[1] - 1
    squares, bars, own = np.empty(TILE), np.empty(TILE), np.empty(TILE)
    for tile in range(len(tiles)):
        first = len(points) + tile * TILE
        count = min(TILE, len(reduced) - first)
        for j in range(count):
            own[j], bars[j] = duals[first + j], reduced[first + j, last]
        for i in order:
            _squares(points[i], tiles[tile], squares)
            bar, dual, hits = reduced[i, last], duals[i], 0
            for j in range(count):  # This loop is vectorised, and the next is seldom needed.
                reach = (bar if bar > bars[j] else bars[j]) + dual + own[j]
                hits += squares[j] < reach * abs(reach)
            for j in range(count if hits else 0):
                value = math.sqrt(squares[j]) - dual - own[j]
                if value < reduced[i, last]:
                    _offer(reduced, others, i, first + j, value)
                if value < bars[j]:
                    _offer(reduced, others, first + j, i, value)
                    bars[j] = reduced[first + j, last]
