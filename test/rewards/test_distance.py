import subprocess
import sys

import numpy as np
import ot
import pytest
from scipy.spatial.distance import cdist

from otil_ros.demos.load import Demos
from otil_ros.episodes.episode import Episode
from otil_ros.errors import OtilError
from otil_ros.rewards import transport
from otil_ros.rewards.compare import compare
from otil_ros.rewards.distance import wasserstein


def cloud(rng, kind, count, width):
    time = np.linspace(0, 1, count)[:, None] ** rng.uniform(0.5, 2)
    path = np.sin(time * np.arange(2, 2 + width))
    return {
        "noise": rng.standard_normal((count, width)),
        "grid": rng.integers(0, 4, (count, width)),
        "path": path,
        "line": time * np.ones(width),
        "rest": path[np.minimum(np.arange(count), count // 3)],
        "outlier": np.vstack([1e-3 * path, np.full(width, 1e3)]),
    }[kind]


@pytest.mark.parametrize("kind", ["noise", "grid", "path", "line", "rest", "outlier"])
def test_the_exact_distance_agrees_with_a_solve_on_all_pairs(kind):
    rng = np.random.default_rng(0)
    sizes = [
        (1, 1),
        (1, 300),
        (129, 2),
        (256, 256),
        (700, 900),
        (90, 1100),
        (1100, 90),
        *rng.integers(1, 250, (12, 2)),
    ]
    for n, m in sizes:
        width = rng.choice([1, 2, 3, 8, 19])
        first, second = cloud(rng, kind, n, width), cloud(rng, kind, m, width)
        exact = ot.emd2([], [], cdist(first, second), numItermax=10**8)
        assert wasserstein(first, second) == pytest.approx(exact, rel=1e-7, abs=1e-9)


def test_a_long_path_is_as_far_from_its_shifted_copy_as_the_shift():
    path = cloud(np.random.default_rng(0), "path", 3600, 4)
    assert wasserstein(path, path + 0.05) == pytest.approx(0.1, rel=1e-9)
    assert wasserstein(path, path[::-1]) == 0


def test_a_solver_that_stops_early_is_an_error(monkeypatch):
    monkeypatch.setattr(transport, "MAX_PIVOTS", 5)
    first, second = np.random.default_rng(0).standard_normal((2, 50, 3))
    with pytest.warns(UserWarning, match="numItermax"), pytest.raises(OtilError, match="not found"):
        wasserstein(first, second)


def test_only_the_solver_of_pot_is_loaded_and_all_of_it_can_be_imported_later():
    script = """
import os, sys
from otil_ros.rewards.distance import wasserstein
assert wasserstein([[0]], [[2]]) == 2
assert not {"torch", "scipy", "ot"} & set(sys.modules)
os.environ["POT_BACKEND_DISABLE_PYTORCH"] = "1"
import ot
assert ot.emd2([], [], [[3.0]]) == 3 == wasserstein([[0]], [[3]])
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("count", [5, 400])
def test_the_odd_one_is_found_among_few_or_many_demos_of_any_length(count):
    rng = np.random.default_rng(0)
    paths = [cloud(rng, "path", rng.integers(20, 90), 3) + 2 * (at == 3) for at in range(count)]
    comparison = compare(Demos([Episode(path, path[:, :1], path) for path in paths]))
    assert comparison.odd_one == 3
    assert (comparison.steps is None) == (count == 5)
    assert np.isfinite(comparison.typical).all()


def test_every_odd_demo_is_named_the_furthest_first():
    path = cloud(np.random.default_rng(0), "path", 30, 2)
    shifts = [0, 0.01, 1, 0.02, -3, 0.01, 0.02, 0]
    demos = Demos([Episode(path + shift, path, path + shift) for shift in shifts])
    assert compare(demos).odd_ones == [4, 2]
