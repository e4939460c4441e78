"""Loads POT's compiled solver alone.

`import ot` would also load torch, scipy.stats and networkx. Even without torch that is 50 MB and
most of a second more, which the reward node and `otil score` cannot spare.
"""

import os
import sys
import threading
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any

_BACKENDS = ("PYTORCH", "JAX", "CUPY", "TENSORFLOW")
_LOADING = threading.Lock()


def solver() -> Any:
    """The module `ot.lp.emd_wrap`. Its solvers release the GIL."""
    with _LOADING:
        return _load()


@cache
def _load() -> Any:
    if "ot" in sys.modules:
        return import_module("ot.lp.emd_wrap")
    added = {f"POT_BACKEND_DISABLE_{name}" for name in _BACKENDS} - set(os.environ)
    os.environ.update(dict.fromkeys(added, "1"))
    try:
        for package in ("ot", "ot.lp"):  # Without running their `__init__`.
            if spec := find_spec(package):
                sys.modules[package] = module_from_spec(spec)
        return import_module("ot.lp.emd_wrap")
    finally:  # A later `import ot` gets all of POT, with every backend.
        for name in added:
            del os.environ[name]
        for name in [name for name in list(sys.modules) if name.partition(".")[0] == "ot"]:
            del sys.modules[name]
