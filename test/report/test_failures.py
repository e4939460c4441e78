from dataclasses import replace

import numpy as np
import pytest
from support import ARM, BASE, layout_of

from otil_ros.demos.load import Demos
from otil_ros.episodes.episode import Episode
from otil_ros.report.failures import Corridor
from otil_ros.report.quantities import quantities
from otil_ros.report.starts import starts_of, suggested, varied
from otil_ros.report.style import demo_names, folded, trend
from otil_ros.rewards.objective import Objective

TIMES = np.linspace(0, 1, 41)


def reach(start=0.0, shoulder=TIMES, elbow=0.5 * TIMES):
    states = np.column_stack([shoulder + start * (1 - TIMES), elbow])
    return Episode(states[:-1], states[1:, ::-1], states[1:])


@pytest.fixture(scope="module")
def demos():
    return Demos([reach(start) for start in (-0.1, 0, 0.1)], layout_of(ARM | {"horizon": 4}))


@pytest.mark.parametrize("step", [8, 20, 30])
def test_a_failure_parts_where_and_how_it_was_made_to(demos, step):
    corridor = Corridor(Objective(demos), demos.episodes, [])
    drift = 3 * np.maximum(TIMES - TIMES[step], 0)
    parting = corridor.parting(reach(elbow=0.5 * TIMES - drift))
    assert (parting.column, parting.step) == (1, pytest.approx(step + 1, abs=3))
    assert corridor.step_of(parting.progress) == pytest.approx(step, abs=4)
    held = np.minimum(TIMES, TIMES[step])
    stuck = corridor.parting(reach(0, held, 0.5 * held))
    assert (stuck.column, stuck.step) == (None, pytest.approx(step, abs=3))


def test_more_demos_are_asked_for_where_none_started(demos):
    failures = [reach(start) for start in (0.1, 0.5, 0.51, -0.3)]
    [telling] = varied(quantities(demos), demos.episodes, failures)
    assert telling.coordinate.joint == "shoulder"
    more = suggested(starts_of(demos.episodes, [telling]), starts_of(failures, [telling]))
    assert more[:, 0].tolist() == [0.51, -0.3, 0.5]


def test_a_command_lies_over_its_own_joint_and_an_angle_is_an_angle(demos):
    assert [(each.column, each.command) for each in quantities(demos)] == [(0, 3), (1, 2)]
    states = np.array([[0, 0, np.cos(2), np.sin(2)]])
    base = quantities(Demos([Episode(states, np.zeros((1, 2)), states)], layout_of(BASE)))
    assert [each.unit for each in base] == ["m", "m", "rad", "m/s", "rad/s"]
    assert base[2].of(states) == pytest.approx(2)


def test_names_lose_only_what_they_share():
    named = [replace(reach(), name=name) for name in ("/a/day1/take", "/a/day10/take")]
    assert demo_names(named) == ["day1/take", "day10/take"]
    assert folded("x" * 100).replace("\n", "") == "x" * 100


def test_a_trend_follows_the_mean_of_noisy_points():
    x = np.arange(2000.0)
    grid, line = trend(x, 1.0 * (np.random.default_rng(0).random(2000) < x / 2000))
    np.testing.assert_allclose(line, grid / 2000, atol=0.08)
    assert np.isfinite(trend(np.array([5.0]), np.array([1.0]))[1]).all()
