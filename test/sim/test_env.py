import sys

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from support import ARM, save_robot, variant

from otil_ros.errors import OtilError
from otil_ros.sim.env import SimEnv
from otil_ros.sim.tasks import TASKS

MODEL = """
<mujoco>
  <option gravity="0 0 0" integrator="implicitfast"/>
  <worldbody><body><joint name="shoulder"/><geom size="0.1"/>
    <body pos="0.3 0 0"><joint name="elbow"/><geom size="0.1"/></body>
  </body></worldbody>
  <default><position kp="300" kv="20"/></default>
  <actuator><position joint="shoulder"/><position joint="elbow"/></actuator>
</mujoco>
"""
OWN = variant(ARM, sim={"model": "arm.xml", "start": {"elbow": [0.1, 0.2]}})


def own_env(folder, robot=OWN):
    (folder / "arm.xml").write_text(MODEL)
    return SimEnv(save_robot(folder, robot))


@pytest.fixture(params=list(TASKS))
def env(request):
    if request.param == "ur5e-pick" and sys.version_info < (3, 11):
        pytest.skip("mink has no build for this Python")
    return SimEnv(request.param)


@pytest.mark.filterwarnings("ignore:.*WARN")
def test_built_in_robots_are_gymnasium_environments_with_random_starts(env):
    check_env(env)
    assert np.abs(env.reset(seed=1)[0] - env.reset(seed=2)[0]).max() > 0.01


def test_a_users_own_model_plugs_in(tmp_path):
    env = own_env(tmp_path)
    assert 0.1 <= env.reset(seed=0)[0][1] <= 0.2
    steps = [env.step(np.array([0.6, -0.4])) for _ in range(40)]
    assert steps[0][4]["command"][1] == pytest.approx(-0.015)
    assert steps[-1][0] == pytest.approx([-0.4, 0.6], abs=0.01)
    assert [step[3] for step in steps].index(True) == 39


def test_a_bound_ends_the_episode(tmp_path):
    env = own_env(tmp_path, variant(OWN, state={"bounds": {"elbow": [0, 0.5]}}))
    env.reset(seed=0)
    steps = [env.step(np.array([2, 0])) for _ in range(15)]
    assert [step[2] for step in steps] == [step[0][1] >= 0.5 for step in steps]
    assert steps[-1][2]


@pytest.mark.parametrize(
    ("robot", "cause"),
    [
        (ARM, "no `sim` section"),
        (variant(OWN, sim={"model": "missing.xml"}), "missing.xml"),
        (variant(OWN, state={"joints": ["shoulder", "elbow", "wrist"]}), "wrist.*elbow"),
    ],
)
def test_a_model_that_does_not_fit_is_named(tmp_path, robot, cause):
    with pytest.raises(OtilError, match=cause):
        own_env(tmp_path, robot)


def test_each_episode_draws_a_robot_from_the_files_ranges(tmp_path):
    ranges = {"mass": [2, 3], "gains": 0.5, "delay": 0.12, "noise": 0.01, "shuffle_joints": True}
    env = own_env(tmp_path, variant(OWN, sim=OWN["sim"] | {"randomise": ranges}))
    nominal, masses, errors = own_env(tmp_path).world.model.body_mass[1], set(), []
    for seed in range(30):
        errors.append(env.reset(seed=seed)[0][0])
        masses.add(env.world.model.body_mass[1] / nominal)
    assert (len(masses), 2 <= min(masses) < max(masses) <= 3) == (30, True)
    assert np.std(errors) == pytest.approx(0.01, rel=0.4)
    assert env.world.model.actuator_gainprm[0, 0] == -env.world.model.actuator_biasprm[0, 1] == 150
    assert len({tuple(env.world.sense(0)[0][1].name) for _ in range(20)}) == 2
    moved = []
    for _ in range(3):
        env.step(np.array([0, 1]))
        moved.append(abs(env.world.data.qvel[0]) > 1e-6)
    assert moved == [False, False, True]
