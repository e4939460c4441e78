"""The compiled step of the greedy coupling.

The result is that of a float64 scan of every atom. To skip most of that, the atoms are also kept
in float32, turned onto their principal axes and sorted into leaves with bounding boxes. A leaf or
an atom is passed over only when it is too far even allowing for float32's rounding.
"""

import math
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numpy.typing import NDArray

from otil_ros.arrays import Floats

LEAF = 32  # Atoms in a leaf.
BOXED = 8  # Principal axes that a bounding box covers.
MAX_TURNED = 256  # Wider atoms keep their own axes.

# These allocate nothing, so they can do without the reference counting.
_helper = numba.njit(_nrt=False, forceinline=True, fastmath={"contract"})


class Index(NamedTuple):
    """Atoms in leaf order. The last leaf is filled up with repeats, which never get capacity."""

    frame: Floats
    """Rows: the origin, the scale, and then the rotation."""
    atoms: Floats
    """(slots, d + 1), scaled. The last column is the atom's number, which settles ties."""
    leaves: NDArray[np.float32]
    """(leaves, d rounded up to eights, LEAF)."""
    boxes: NDArray[np.float32]
    """(2, BOXED, leaves): the lowest and highest corners."""


def build_index(points: Floats, scale: Floats) -> Index:
    size, width = points.shape
    origin = points[0]
    scaled = (points - origin) / scale
    rotation = np.eye(width)
    if width <= MAX_TURNED:
        centred = scaled - scaled.mean(axis=0)
        rotation = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    turned = np.zeros((size, width + -width % BOXED), np.float32)
    turned[:, :width] = scaled @ rotation if width <= MAX_TURNED else scaled
    order = np.pad(_leaf_order(turned[:, :BOXED], np.arange(size)), (0, -size % LEAF), "edge")
    leaves = turned[order].reshape(-1, LEAF, turned.shape[1]).transpose(0, 2, 1).copy()
    boxes = np.array([leaves[:, :BOXED].min(axis=2).T, leaves[:, :BOXED].max(axis=2).T], order="C")
    frame = np.vstack([origin, scale, rotation][: 3 if width <= MAX_TURNED else 2])
    return Index(
        np.ascontiguousarray(frame), np.column_stack([scaled[order], order]), leaves, boxes
    )


def _leaf_order(points: NDArray[np.float32], rows: NDArray[np.intp]) -> NDArray[np.intp]:
    """Halve the rows along their widest axis, again and again, into whole leaves."""
    if len(rows) <= LEAF:
        return rows
    part, half = points[rows], (len(rows) // LEAF + 1) // 2 * LEAF
    rows = rows[np.argpartition(part[:, part.var(axis=0).argmax()], half)]
    return np.concatenate([_leaf_order(points, rows[:half]), _leaf_order(points, rows[half:])])


def full_capacity(size: int, units: int) -> NDArray[np.int64]:
    """(leaves, LEAF + 1): each atom's units, and in the last column each leaf's sum."""
    slots = np.pad(np.full(size, units, np.int64), (0, -size % LEAF)).reshape(-1, LEAF)
    return np.column_stack([slots, slots.sum(axis=1)])


@_helper
def _farther(heap: Any, a: int, b: int) -> bool:
    return heap[a, 0] > heap[b, 0] or (heap[a, 0] == heap[b, 0] and heap[a, 1] > heap[b, 1])


@_helper
def _swap(heap: Any, a: int, b: int) -> None:
    for column in range(3):
        heap[a, column], heap[b, column] = heap[b, column], heap[a, column]


@_helper
def _sift_up(heap: Any, at: int) -> None:
    while at and _farther(heap, at, (at - 1) // 2):
        _swap(heap, at, (at - 1) // 2)
        at = (at - 1) // 2


@_helper
def _drop_top(heap: Any, left: int) -> None:
    _swap(heap, 0, left)
    at = 0
    while 2 * at + 1 < left:
        child = 2 * at + 1
        if child + 1 < left and _farther(heap, child + 1, child):
            child += 1
        if not _farther(heap, child, at):
            break
        _swap(heap, at, child)
        at = child


@_helper
def _top_units(heap: Any, capacity: Any) -> int:
    return capacity[int(heap[0, 2]) // LEAF, int(heap[0, 2]) % LEAF]


@_helper
def _leaf_squares(leaf: Any, y: Any, squares: Any, limit: Any) -> bool:
    """Sum the squares eight axes at a time. False as soon as every atom is past the limit."""
    for first in range(0, len(y), BOXED):
        block, values = leaf[first : first + BOXED], y[first : first + BOXED]
        a, b, c, d = values[0], values[1], values[2], values[3]
        e, f, g, h = values[4], values[5], values[6], values[7]
        for j in range(len(squares)):
            near = (
                (block[0, j] - a) ** 2
                + (block[1, j] - b) ** 2
                + (block[2, j] - c) ** 2
                + (block[3, j] - d) ** 2
            )
            far = (
                (block[4, j] - e) ** 2
                + (block[5, j] - f) ** 2
                + (block[6, j] - g) ** 2
                + (block[7, j] - h) ** 2
            )
            squares[j] = near + far + (squares[j] if first else np.float32(0))
        within = np.int32(0)
        for j in range(len(squares)):
            within = np.int32(within + np.int32(not squares[j] > limit))
        if not within:
            return False
    return True


@_helper
def _box_squares(boxes: Any, y: Any, squares: Any) -> None:
    squares[:] = 0
    for axis in range(BOXED):
        value = y[axis]
        for j in range(len(squares)):
            gap = max(boxes[0, axis, j] - value, value - boxes[1, axis, j], np.float32(0))
            squares[j] += gap * gap


_SIGNATURE = types.float64(
    types.float64[:, ::1],
    types.float64[:, ::1],
    types.float32[:, :, ::1],
    types.float32[:, :, ::1],
    types.int64[:, ::1],
    types.float64[:, ::1],
    types.Array(types.float64, 1, "A", readonly=True),
    types.int64,
    types.boolean,
)


# The explicit signature compiles on import, so the first live step is as quick as any other.
@numba.njit(_SIGNATURE, cache=True, error_model="numpy")
def spend(
    frame: Floats,
    atoms: Floats,
    leaves: NDArray[np.float32],
    boxes: NDArray[np.float32],
    capacity: NDArray[np.int64],
    heap: Floats,
    point: Floats,
    mass: int,
    fills: bool,
) -> float:
    """Send `mass` units from an unscaled point to the nearest atoms that have capacity.

    Returns the mean distance that they went; or -1, with nothing spent, if the point is not
    finite. Of atoms equally near, the earlier is filled first. `heap` is (D, 3) scratch space.
    """
    width, count = len(point), len(leaves)
    x = np.empty(width)
    scratch = np.zeros(leaves.shape[1] + leaves.shape[2] + count, np.float32)
    y, squares, bounds = (
        scratch[: leaves.shape[1]],
        scratch[leaves.shape[1] : -count],
        scratch[-count:],
    )
    norm = 0.0
    for axis in range(width):
        if not math.isfinite(point[axis]):
            return -1.0
        x[axis] = value = (point[axis] - frame[0, axis]) / frame[1, axis]
        norm += value * value
        if len(frame) == 2:
            y[axis] = value
        else:
            for j in range(width):
                y[j] += value * frame[2 + axis, j]
    rounding, norm = 1e-6 * (8 + width), math.sqrt(norm)

    _box_squares(boxes, y, bounds)
    first = 0
    for leaf in range(count):
        if capacity[leaf, LEAF] and (bounds[leaf] < bounds[first] or not capacity[first, LEAF]):
            first = leaf

    # The heap has the nearest atoms so far, as (square, number, slot), the farthest on top, and
    # no more than hold the mass. Leaves near in order are near in space, so work outwards.
    size = held = 0
    bar, limit = np.inf, np.inf
    for turn in range(2 * max(first, count - 1 - first) + 1):
        leaf = first + (turn + 1) // 2 if turn & 1 else first - turn // 2
        if not 0 <= leaf < count or bounds[leaf] > limit or not capacity[leaf, LEAF]:
            continue
        if not _leaf_squares(leaves[leaf], y, squares, np.float32(limit)):
            continue
        for j in range(LEAF):
            if squares[j] > limit or not capacity[leaf, j]:
                continue
            slot, square = leaf * LEAF + j, 0.0
            for axis in range(width):
                square += (atoms[slot, axis] - x[axis]) ** 2
            if square > bar:
                continue
            heap[size, 0], heap[size, 1], heap[size, 2] = square, atoms[slot, width], slot
            _sift_up(heap, size)
            size, held = size + 1, held + capacity[leaf, j]
            while held - _top_units(heap, capacity) >= mass:
                size, held = size - 1, held - _top_units(heap, capacity)
                _drop_top(heap, size)
            if held >= mass and heap[0, 0] < 1e30:
                bar = heap[0, 0]
                limit = (math.sqrt(bar) * (1 + rounding) + rounding * norm + 1e-18) ** 2

    cost = 0.0
    for at in range(size):
        leaf, j = divmod(int(heap[at, 2]), LEAF)
        sent = capacity[leaf, j] - (0 if at else held - mass)
        cost += sent * math.sqrt(heap[at, 0])
        if fills:
            capacity[leaf, j] -= sent
            capacity[leaf, LEAF] -= sent
    return cost / mass


@numba.njit((*_SIGNATURE.args[:6], types.int64), cache=True, nogil=True)
def spend_all(
    frame: Floats,
    atoms: Floats,
    leaves: NDArray[np.float32],
    boxes: NDArray[np.float32],
    capacity: NDArray[np.int64],
    points: Floats,
    mass: int,
) -> float:
    """The sum of `spend` over finite points. Other threads run meanwhile."""
    heap, cost = np.empty((len(atoms), 3)), 0.0
    for point in points:
        cost += spend(frame, atoms, leaves, boxes, capacity, heap, point, mass, True)
    return cost
