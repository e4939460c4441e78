import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from otil_ros.errors import OtilError
from otil_ros.rewards.child import FEW, least_cost_in_child

PATH, MASSES = np.sin(np.linspace(0, [3, 7], FEW)), np.ones(FEW, np.int64)
PARENT = """
import numpy as np
from otil_ros.rewards.child import least_cost_in_child
points = np.random.default_rng(0).standard_normal((2, 50_000, 20))
least_cost_in_child(*points, *np.ones((2, 50_000), np.int64))
"""


def wait(condition):
    end = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < end
        time.sleep(0.05)
    return found


def is_running(pid):
    try:
        return "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def test_the_child_finds_the_cost():
    shifted = PATH + np.array([0.03, 0.04])
    assert least_cost_in_child(PATH, shifted, MASSES, MASSES) == pytest.approx(0.05 * FEW)


def test_a_child_that_dies_is_an_error(monkeypatch):
    monkeypatch.setattr(sys, "executable", "false")
    with pytest.raises(OtilError, match="its process ended"):
        least_cost_in_child(PATH, PATH + 1, MASSES, MASSES)


def test_the_child_ends_when_its_parent_is_killed():
    with subprocess.Popen([sys.executable, "-c", PARENT]) as parent:
        try:
            children = Path(f"/proc/{parent.pid}/task/{parent.pid}/children")
            child = int(wait(children.read_text))
            wait(lambda: "emd_wrap" in Path(f"/proc/{child}/maps").read_text())
        finally:
            parent.kill()
    killed = time.monotonic()
    wait(lambda: not is_running(child))
    assert time.monotonic() - killed < 20  # The solve would take minutes.
