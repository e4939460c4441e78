"""Loads the compiled kernels in as little memory as numba allows, for a process that lives long."""

import os
import sys
from typing import Any

import numpy as np

_BLAS, _RESTARTED = "scipy.linalg.cython_blas", "_OTIL_KERNELS_COMPILED"


def load_kernels() -> bool:
    """Whether any had to be compiled. numba would load SciPy's BLAS, which none of them calls."""
    from numba.core.event import install_recorder

    modules: dict[str, Any] = sys.modules
    modules.setdefault(_BLAS, None)
    try:
        with install_recorder("numba:compile") as compiled:
            _use_each()
    finally:
        if modules[_BLAS] is None:
            del modules[_BLAS]
    return bool(compiled.buffer)


def load_kernels_or_restart() -> None:
    """The compiler never gives its memory back, so after compiling, start again from the cache."""
    if load_kernels() and _RESTARTED not in os.environ:
        os.execve(sys.executable, sys.orig_argv, os.environ | {_RESTARTED: "1"})


def _use_each() -> None:
    from otil_ros.rewards.ordered import Ordered
    from otil_ros.rewards.pricing import lowest
    from otil_ros.rewards.pwil import PWIL

    path = np.linspace([0, 0], [1, 2], 10)
    Ordered([path, path + 0.1], np.ones(2), 1, 10, 1.0, 1.0).step(path[0])
    PWIL(path).wasserstein(path + 0.1)  # Loads POT's solver.
    lowest(path, path, np.zeros(2 * len(path)))
