"""The models of the presets' robots."""

import math
from pathlib import Path

import mujoco
import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation

from otil_ros.robot.file import PRESETS
from otil_ros.sim.env import SimEnv

REFERENCE = yaml.safe_load(Path(__file__).with_name("reference_poses.yaml").read_text())
# In kg, summed over the makers' descriptions.
MASSES = {"so101": 0.632, "ur5e": 22.62, "fr3": 18.6, "turtlebot3": 1.002, "turtlebot4": 5.39}


@pytest.mark.parametrize("name", MASSES)
def test_a_model_has_its_makers_kinematics_and_mass(name):
    model = mujoco.MjModel.from_xml_path(str(PRESETS / f"{name}.xml"))
    data, places = mujoco.MjData(model), model.jnt_qposadr
    assert model.body_mass.sum() == pytest.approx(MASSES[name], rel=0.002)
    root = data.body(REFERENCE[name]["root"])
    for case in REFERENCE[name]["cases"]:
        data.qpos[places[model.actuator_trnid[:, 0]]] = case["joints"]
        leaders = data.qpos[places[model.eq_obj2id]]
        data.qpos[places[model.eq_obj1id]] = model.eq_data[:, 1] * leaders
        mujoco.mj_kinematics(model, data)
        axes = root.xmat.reshape(3, 3)
        for link, pose in case["poses"].items():
            body = data.body(link)
            turn = Rotation.from_matrix(axes.T @ body.xmat.reshape(3, 3))
            assert math.dist(axes.T @ (body.xpos - root.xpos), pose[:3]) < 1e-4, link
            assert (turn.inv() * Rotation.from_rotvec(pose[3:])).magnitude() < 1e-3, link


@pytest.mark.parametrize("name", ["so101", "ur5e", "fr3"])
def test_an_arm_preset_goes_where_it_is_sent(name):
    env = SimEnv(name)
    start = env.reset(seed=0)[0]
    goal = start + np.linspace(0.1, 0.2, len(start))
    states = np.array([env.step(goal)[0] for _ in range(round(1.5 * env.layout.robot.rate))])
    assert states[-1] == pytest.approx(goal, abs=0.003)
    assert (states - goal).max() < 0.01


@pytest.mark.parametrize("name", ["turtlebot3", "turtlebot4"])
@pytest.mark.parametrize(("speed", "turn"), [(0.2, 0), (0.15, 0.8), (0, -1.5)])
def test_a_base_preset_drives_as_it_is_told(name, speed, turn):
    env = SimEnv(name)
    env.reset(seed=0)
    poses = []
    for _ in range(20):
        env.step(np.array([speed, turn]))
        poses.append(env.sampler.readings[:3].copy())
    xs, ys, yaws = np.array(poses[-11:]).T
    assert np.hypot(np.diff(xs), np.diff(ys)).sum() == pytest.approx(speed, abs=0.01)
    assert np.ptp(np.unwrap(yaws)) == pytest.approx(abs(turn), abs=0.07)
    assert np.sign(np.unwrap(yaws)[-1].round(1) - yaws[0].round(1)) == np.sign(turn)


def test_the_turtlebots_are_not_asked_for_what_their_drivers_get_wrong():
    assert not any("angular" in name for name in SimEnv("turtlebot3").layout.state_names)
    backing = SimEnv("turtlebot4")
    backing.reset(seed=0)
    assert backing.step(np.array([-0.3, 0]))[4]["command"][0] == 0
