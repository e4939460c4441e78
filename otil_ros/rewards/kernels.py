"""Loads the compiled kernels and POT's solver ahead of use, for a process that lives long."""

import os
import sys

import numpy as np

_RESTARTED = "_OTIL_KERNELS_COMPILED"


def load_kernels() -> bool:
    """Whether any had to be compiled."""
    from numba.core.event import install_recorder

    with install_recorder("numba:compile") as compiled:
        _use_each()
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
    PWIL(path).wasserstein(path + 0.1)
    lowest(path, path, np.zeros(2 * len(path)))
