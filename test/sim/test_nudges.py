import numpy as np

from otil_ros.sim.env import SimEnv
from otil_ros.sim.nudges import Nudged
from otil_ros.sim.operator import Attempt


def jumps(env, body, seed, act):
    """How far the body moves in each step, and where it is."""
    env.reset(seed=seed)
    robot = env.unwrapped
    places, choose = [robot.data.body(body).xpos.copy()], act(robot, seed)
    for _ in range(robot.layout.robot.steps // 2 + 1):
        env.step(choose())
        places.append(robot.data.body(body).xpos.copy())
    return np.linalg.norm(np.diff(places, axis=0)[:, :2], axis=1), np.array(places)


def still(robot, seed):
    return lambda: robot.guard.last


def test_some_episodes_move_the_object_once_and_not_far():
    env = Nudged(SimEnv("pick"))
    moves = [jumps(env, "cube", seed, still)[0] for seed in range(12)]
    assert {(each > 0.002).sum() for each in moves} == {0, 1}
    assert 0.01 < np.max(moves) < 0.4 * np.hypot(0.08, 0.1)


def test_an_object_is_left_in_the_hand_that_holds_it():
    env = Nudged(SimEnv("pick"))
    for seed in range(12):
        moves, places = jumps(env, "cube", seed, lambda robot, seed: Attempt(robot, seed).act)
        assert moves[places[:-1, 2] > 0.025].max(initial=0) < 0.015


def test_a_robot_on_wheels_is_no_object():
    env = Nudged(SimEnv("dock"))
    assert max(jumps(env, "base", seed, still)[0].max() for seed in range(6)) < 0.002
