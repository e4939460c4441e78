"""The compiled step of the greedy coupling."""

import numba
import numpy as np
from numpy.typing import NDArray

from otil_ros.arrays import Floats


# The explicit signature compiles on import, so the first live step is as quick as any other.
@numba.njit("f8(f8[:, ::1], i8[::1], f8[::1], i8)", cache=True, nogil=True)
def spend(atoms: Floats, capacity: NDArray[np.int64], x: Floats, mass: int) -> float:
    """Send `mass` units from `x` to the nearest atoms with capacity; return units times distance.

    `atoms` is (d, D), so that the scan runs along memory. Of atoms equally near, the earlier is
    filled first.
    """
    size = atoms.shape[1]
    squares = np.zeros(size)
    for axis in range(atoms.shape[0]):
        row, value = atoms[axis], x[axis]
        for j in range(size):
            squares[j] += (row[j] - value) ** 2

    # Gather candidates. Now and then, cut them down to the nearest that hold the mass: from then
    # on, only an atom nearer than all but those can matter.
    nearest = np.empty(size, np.int64)
    count, room, bar, enough = 0, 16, np.inf, False
    for j in range(size):
        if (squares[j] < bar or not enough) and capacity[j] > 0:
            nearest[count] = j
            count += 1
        if count == room or j == size - 1:
            found = nearest[:count]
            found[:] = found[np.argsort(squares[found], kind="mergesort")]
            held = count = 0
            while count < len(found) and held < mass:
                held += capacity[found[count]]
                count += 1
            room, bar, enough = 2 * count + 16, squares[found[count - 1]], held >= mass

    cost = 0.0
    for j in nearest[:count]:
        sent = min(mass, capacity[j])
        capacity[j] -= sent
        cost += sent * np.sqrt(squares[j])
        mass -= sent
    return cost
