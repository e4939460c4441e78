import numpy as np
import pytest
import yaml
from support import save_robot

from otil_ros.errors import OtilError
from otil_ros.robot.file import find_robot, load_robot
from otil_ros.robot.layout import Layout
from otil_ros.robot.spec import Robot
from otil_ros.sim.env import SimEnv
from otil_ros.sim.operator import Attempt, operators_view, scripted_episode
from otil_ros.sim.tasks import TASKS


@pytest.mark.parametrize("name", TASKS)
def test_the_operator_succeeds_at_its_own_pace_and_standing_still_does_not(name):
    if name == "ur5e-pick":
        pytest.importorskip("mink")
    env, times = SimEnv(name), set()
    for seed in range(4):
        env.reset(seed=seed)
        attempt, steps = Attempt(env, seed), 0
        while not attempt.operator.done and steps < env.layout.robot.steps:
            env.step(attempt.act())
            steps += 1
        assert [env.step(attempt.act())[1] for _ in range(6)][-1] == 1, env.success.unmet()
        times.add(steps)
    assert len(times) > 2
    env.reset(seed=0)
    still = env.layout.positions(env.sampler.readings, 0.0)
    assert not any(env.step(still)[4]["is_success"] for _ in range(20))


def test_the_operator_goes_back_for_a_cube_that_it_missed():
    env = SimEnv("pick")
    env.reset(seed=0)
    attempt, cube, tool = Attempt(env, 0), env.data.body("cube"), env.data.body("tool")
    while tool.xpos[2] > 0.025:
        env.step(attempt.act())
    env.world.place("cube.y", cube.xpos[1] - 0.05)
    assert any(env.step(attempt.act())[1] for _ in range(300))


def test_the_operator_sees_what_the_robot_file_leaves_out(tmp_path):
    robot = yaml.safe_load(find_robot("pick").read_text())
    env = SimEnv(save_robot(tmp_path, robot | {"state": robot["state"][:1]}))
    (episode, succeeded), again = scripted_episode(env, 3), scripted_episode(env, 3)[0]
    assert (succeeded, episode.states.shape[1]) == (True, 6)
    assert np.array_equal(episode.actions, again.actions)


def test_an_unknown_task_lists_the_built_in_ones(tmp_path):
    robot = yaml.safe_load(find_robot("pick").read_text())
    robot["sim"]["task"] = "juggle"
    with pytest.raises(OtilError, match="pick, stack"):
        scripted_episode(SimEnv(save_robot(tmp_path, robot)), 0)


@pytest.mark.parametrize("name", [*TASKS, "pick-camera", "push-camera"])
def test_one_simulator_serves_the_operator_and_the_robot_file(name):
    robot = load_robot(name)
    stored = yaml.safe_dump(
        operators_view(robot, whole=True).model_dump(mode="json", exclude_none=True)
    )
    served = set(Layout(Robot.model_validate(yaml.safe_load(stored))).names)
    assert served == {*Layout(robot).names, *Layout(load_robot(robot.sim.task)).names}
