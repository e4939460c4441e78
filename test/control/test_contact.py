"""Grasps and pushes of a simulated arm are no fault, however soft its servos."""

import numpy as np
import pytest

from otil_ros import SimEnv
from otil_ros.control.feedback import feedback_of
from otil_ros.control.following import FollowWatch
from otil_ros.control.jumps import JumpWatch
from otil_ros.demos.load import load_demos
from otil_ros.robot.file import load_robot
from otil_ros.robot.layout import Layout


@pytest.fixture(scope="module")
def task(data):
    return data / "tasks/so101-pick"


def faults(task, commands, softer, delay, noise, seed=0):
    """Also returns for how many ticks a joint of the arm was blocked."""
    robot = load_robot(task / "robot.yaml")
    randomise = {"gains": [1 / softer] * 2, "delay": [delay] * 2, "noise": [noise] * 2}
    sim = robot.sim.model_validate(robot.sim.model_dump() | {"randomise": randomise})
    env = SimEnv(Layout(robot.model_copy(update={"sim": sim}))).unwrapped
    env.reset(seed=seed)
    [feedback] = feedback_of(env.layout)
    follower, jumps = FollowWatch(env.layout, feedback), JumpWatch(env.layout, feedback)
    readings, found, blocked = env.sampler.readings, [], 0
    follower.see(0, readings, env.guard.last)
    follower.begin(0, env.guard.last)
    for tick, command in enumerate(commands, 1):
        env.step(command)
        follower.see(tick / 20, readings, env.guard.last)
        found += [follower.fault(), jumps.see(readings, np.full(len(readings), tick / 20))]
        blocked += np.abs(env.guard.last - readings[:6])[:5].max() > 0.15
    return list(filter(None, found)), blocked


@pytest.mark.parametrize(("softer", "delay", "noise"), [(1, 0, 0), (1, 0, 0.002), (20, 0.1, 0.002)])
def test_a_pick_and_a_push_on_the_table(task, softer, delay, noise):
    [demo] = load_demos([task / "demos/episode_0001"], load_robot(task / "robot.yaml")).episodes
    assert faults(task, demo.actions, softer, delay, noise)[0] == []
    rng, pushes = np.random.default_rng(0), 0
    for seed in range(6):
        down = np.add([0, 1.2, 0.6, 0.6, 0, 0.5], rng.uniform(-0.6, 0.6, 6))
        found, blocked = faults(task, [down] * 80, softer, delay, noise, seed)
        assert found == [], down
        pushes += blocked > 30
    assert pushes >= 3
