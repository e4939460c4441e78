from dataclasses import replace

import numpy as np
import pytest

from otil_ros.episodes.episode import Timeline
from otil_ros.sim.env import SimEnv
from otil_ros.sim.fit import describe, fit_simulator
from otil_ros.sim.operator import scripted_episode


@pytest.mark.parametrize(("heard", "share"), [(2.0, 0.2), (5.0, 0.5), (9.8, 1), (40.0, 1)])
def test_a_lidar_is_simulated_no_faster_than_the_demos_had_it(heard, share):
    env = SimEnv("doorway")
    timeline = Timeline(0, {"scan": heard, "cmd_vel": 1}, {})
    fit = fit_simulator(env.layout, [replace(scripted_episode(env, 0)[0], timeline=timeline)])
    assert describe(fit)[1:] == [f"scan is simulated at {heard:.0f} Hz"] * (share < 1)
    env = SimEnv(env.layout, fit)
    env.reset(seed=0)
    scans = [env.step(np.array([0, 0.5]))[0] for _ in range(51)]
    assert np.diff(scans, axis=0).any(axis=1).mean() == pytest.approx(share, abs=0.021)
