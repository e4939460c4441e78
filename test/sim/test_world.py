import os
from pathlib import Path

import numpy as np
import pytest

from otil_ros.demos.load import load_demos
from otil_ros.errors import OtilError
from otil_ros.robot.file import load_robot
from otil_ros.sim.env import SimEnv


@pytest.fixture(scope="module", params=["dock", "push"])
def env(request):
    return SimEnv(request.param)


def play(env, seed, steps=30):
    low, high = env.layout.low, env.layout.high
    actions = np.random.default_rng(seed).uniform(low, high, (steps, len(low)))
    return np.array([env.reset(seed=seed)[0], *(env.step(a)[0] for a in actions)])


def test_nothing_survives_a_reset(env):
    first = play(env, 1)
    play(env, 2, steps=7)
    env.reset(seed=3, options={"state": first[9]})
    assert np.array_equal(play(env, 1), first)


def test_a_snapshot_goes_on_as_its_episode_did_even_after_another(env):
    world = env.world

    def go_on():
        world.advance(0.3)
        return [c.signal.kind.encode(message) for c, message in world.sense(world.time)]

    play(env, 4, steps=5)
    snapshot, first = world.snapshot(), go_on()
    for seed in (5, 6):
        play(env, seed, steps=3)
        world.restore(snapshot)
        assert go_on() == first


def test_an_episode_starts_at_rest_in_a_recorded_state(env):
    poses = env.layout.state_is_pose
    for seed, state in enumerate(play(env, 7)[::6]):
        start, _ = env.reset(seed=seed, options={"state": state})
        assert start[poses] == pytest.approx(state[poses], abs=0.02)
        assert not env.data.qvel.any()
    with pytest.raises(OtilError, match="finite numbers"):
        env.reset(options={"state": state[1:]})


@pytest.mark.skipif("OTIL_TEST_DATA" not in os.environ, reason="OTIL_TEST_DATA is not set")
def test_a_grasp_holds_under_the_command_that_was_in_force():
    task = Path(os.environ["OTIL_TEST_DATA"], "tasks/so101-pick")
    demos = load_demos([task / "demos"], load_robot(task / "robot.yaml"), 4)
    env, height, held = SimEnv(demos.layout), 8, []
    for demo in demos.episodes:
        for at in np.flatnonzero(demo.next_states[:, height] > 0.03)[::8].tolist():
            env.reset(seed=at, options={"state": demo.next_states[at], "command": demo.actions[at]})
            held.append([env.step(demo.actions[at])[0] for _ in range(6)][-1][height] > 0.02)
    assert np.mean(held) > 0.6  # Some of these demos hold the cube by an edge, seen to 2 mm.
