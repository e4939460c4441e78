"""Loads the compiled kernels in as little memory as numba allows, for a process that lives long."""

import os
import sys

_BLAS, _RESTARTED = "scipy.linalg.cython_blas", "_OTIL_KERNELS_COMPILED"


def load_kernels() -> bool:
    """Whether any had to be compiled. numba would load SciPy's BLAS, which none of them calls."""
    modules: dict[str, object] = sys.modules  # type: ignore[assignment]
    modules.setdefault(_BLAS, None)
    try:
        from otil_ros.rewards import coupling, simplex
    finally:
        if modules[_BLAS] is None:
            del modules[_BLAS]
    return bool(coupling.spend.stats.cache_misses or simplex.price.stats.cache_misses)


def load_kernels_or_restart() -> None:
    """The compiler never gives its memory back, so after compiling, start again from the cache."""
    if load_kernels() and _RESTARTED not in os.environ:
        os.execve(sys.executable, sys.orig_argv, os.environ | {_RESTARTED: "1"})
