"""Loads POT's compiled solver alone.

`import ot` would also load torch, networkx and much of SciPy. Even without torch that is 80 MB and
a second, which the reward node and `otil score` cannot spare.
"""

import sys
import threading
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any

_SOLVER, _SKIPPED = "ot.lp.emd_wrap", ("ot", "ot.lp", "ot.utils")
_LOADING = threading.Lock()


def solver() -> Any:
    """The module `ot.lp.emd_wrap`. Its solvers release the GIL."""
    with _LOADING:
        return _load()


@cache
def _load() -> Any:
    if "ot" in sys.modules:
        return import_module(_SOLVER)
    try:
        for name in _SKIPPED:  # Each is made, and not run.
            if spec := find_spec(name):
                sys.modules[name] = module_from_spec(spec)
        vars(sys.modules["ot.utils"])["dist"] = _dist
        return import_module(_SOLVER)
    finally:  # A later `import ot` gets all of POT.
        for name in (*_SKIPPED, _SOLVER):
            sys.modules.pop(name, None)


def _dist(*args: Any, **options: Any) -> Any:
    """All that the solver imports from the rest of POT. We never need it."""
    return import_module("ot.utils").dist(*args, **options)
