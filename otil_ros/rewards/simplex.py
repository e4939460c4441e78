"""The network simplex method for transport between two sets of points, on a few of their pairs.

Nodes are the sources, then the sinks, then a root that takes at a high cost whatever mass has
found no pair yet. The basis is a tree in which each node keeps the arc to its parent, which always
leads from a source or to a sink. Both kernels release the GIL, and need no array of all pairs.
"""

import math
from functools import partial
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from otil_ros.arrays import Floats

PARENT, DEPTH, CHILD, NEXT, PREVIOUS = range(5)  # The columns of `tree`; -1 is no node.
TILE = 128  # Sinks whose coordinates stay in the first-level cache.
AXES = 8  # Coordinates that are summed in one pass.

Ints = NDArray[np.signedinteger[Any]]
_helper = numba.njit(_nrt=False, forceinline=True, fastmath={"contract"})
_kernel = partial(numba.njit, cache=True, nogil=True, error_model="numpy")


def star(nodes: int) -> Ints:
    """The tree in which every node hangs from the root."""
    tree = np.full((nodes + 1, 5), -1, np.int32)
    tree[:nodes, PARENT], tree[:nodes, DEPTH] = nodes, 1
    tree[nodes, DEPTH] = tree[nodes, CHILD] = 0
    tree[: nodes - 1, NEXT], tree[1:nodes, PREVIOUS] = np.arange(1, nodes), np.arange(nodes - 1)
    return tree


@_helper
def _hang(tree: Any, node: int, parent: int) -> None:
    before, after = tree[node, PREVIOUS], tree[node, NEXT]
    if before >= 0:
        tree[before, NEXT] = after
    else:
        tree[tree[node, PARENT], CHILD] = after
    if after >= 0:
        tree[after, PREVIOUS] = before
    first = tree[parent, CHILD]
    tree[node, PARENT], tree[node, PREVIOUS], tree[node, NEXT] = parent, -1, first
    tree[parent, CHILD] = node
    if first >= 0:
        tree[first, PREVIOUS] = node


@_helper
def _refresh(tree: Any, costs: Any, duals: Any, top: int) -> None:
    """Set the depths and duals of a subtree. The duals at an arc's ends sum to its cost."""
    node = top
    while True:
        parent = tree[node, PARENT]
        tree[node, DEPTH], duals[node] = tree[parent, DEPTH] + 1, costs[node] - duals[parent]
        if tree[node, CHILD] >= 0:
            node = tree[node, CHILD]
            continue
        while node != top and tree[node, NEXT] < 0:
            node = tree[node, PARENT]
        if node == top:
            return
        node = tree[node, NEXT]


@_helper
def _pivot(tree: Any, flows: Any, costs: Any, sources: int, i: int, j: int, cost: float) -> int:
    """Bring in the arc from i to j. Returns the top of the subtree that has moved.

    Of arcs that run dry together the last on the cycle leaves, which rules out cycling.
    """
    a, b = i, j
    room_a = room_b = 2**62
    out_a = out_b = -1
    while a != b:
        if tree[a, DEPTH] >= tree[b, DEPTH]:
            if a < sources and flows[a] < room_a:
                room_a, out_a = flows[a], a
            a = tree[a, PARENT]
        else:
            if b >= sources and flows[b] <= room_b:
                room_b, out_b = flows[b], b
            b = tree[b, PARENT]
    sent = min(room_a, room_b)
    for node, sign in ((i, 1), (j, -1)):
        while sent and node != a:
            flows[node] += sign * (-sent if node < sources else sent)
            node = tree[node, PARENT]
    top, parent, out = (j, i, out_b) if room_b <= room_a else (i, j, out_a)
    node = top
    while parent != out:
        above = tree[node, PARENT]
        _hang(tree, node, parent)
        flows[node], sent = sent, flows[node]
        costs[node], cost = cost, costs[node]
        parent, node = node, above
    return top


@_kernel("i8(i4[:, ::1], i8[::1], f8[::1], f8[::1], i8, i4[:, ::1], f8[::1], f8)")
def improve(
    tree: Ints,
    flows: Ints,
    costs: Floats,
    duals: Floats,
    sources: int,
    pairs: Ints,
    lengths: Floats,
    tolerance: float,
) -> int:
    """Pivot until none of the (source, sink) `pairs` lowers the cost. Returns the pivots made."""
    block, pivots = int(math.sqrt(len(pairs))) + 1, 0
    at = idle = 0
    while idle < len(pairs):
        best, lowest = -1, -tolerance
        for _ in range(block):
            at = at + 1 if at + 1 < len(pairs) else 0
            reduced = lengths[at] - duals[pairs[at, 0]] - duals[pairs[at, 1]]
            if reduced < lowest:
                best, lowest = at, reduced
        if best < 0:
            idle += block
        else:
            i, j = np.int64(pairs[best, 0]), np.int64(pairs[best, 1])
            _refresh(tree, costs, duals, _pivot(tree, flows, costs, sources, i, j, lengths[best]))
            pivots, idle = pivots + 1, 0
    return pivots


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


@_kernel("void(f8[:, ::1], f8[:, :, ::1], f8[::1], i8[::1], f8[:, ::1], i4[:, ::1])")
def price(
    points: Floats, tiles: Floats, duals: Floats, order: Ints, reduced: Floats, others: Ints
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
