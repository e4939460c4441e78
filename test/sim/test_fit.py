import json
from dataclasses import replace

import numpy as np
import pytest
from support import ARM, layout_of, variant

from otil_ros.episodes.episode import Episode
from otil_ros.errors import OtilError
from otil_ros.robot.file import PRESETS, load_robot
from otil_ros.robot.layout import Layout
from otil_ros.robot.sampler import Transition
from otil_ros.sim.env import SimEnv
from otil_ros.sim.fit import describe, fit_simulator

MODEL = """
<mujoco>
  <compiler angle="radian"/>
  <option timestep="0.005"/>
  <default><joint axis="0 1 0" damping="0.5" armature="0.05" frictionloss="0.05"/>
    <geom type="capsule" fromto="0 0 0 0.2 0 0" size="0.03"/><position kp="600" kv="6"/></default>
  <worldbody><body pos="0 0 1"><joint name="shoulder" range="-1 1"/><geom/>
    <body pos="0.2 0 0"><joint name="elbow"/><geom/><site name="tip" pos="0.2 0 0"/></body>
  </body></worldbody>
  <actuator><position joint="shoulder"/><position joint="elbow"/></actuator>
</mujoco>
"""


def arm(folder, model=MODEL, robot=ARM, **sim):
    (folder / "arm.xml").write_text(model)
    return layout_of(robot | {"horizon": 9, "sim": {"model": str(folder / "arm.xml"), **sim}})


def wander(layout, seconds=6.0, reach=0.6):
    """An episode of commands that sway about zero."""
    env, rng, steps = SimEnv(layout), np.random.default_rng(0), []
    state, _ = env.reset(seed=0)
    paces = rng.uniform(1, 2.5, len(layout.low))
    for time in np.arange(0, seconds, 1 / layout.robot.rate):
        next_state, *_, info = env.step(reach * np.sin(paces * time) * np.minimum(layout.high, 1))
        steps.append(Transition(state, info["command"], next_state))
        state = next_state
    return Episode.of(steps)


@pytest.mark.parametrize(("gains", "delay"), [(0.05, 0.1), (0.4, 0.033)])
def test_planted_gains_and_delay_are_found_and_episodes_vary_around_them(tmp_path, gains, delay):
    demo = wander(arm(tmp_path, randomise={"gains": gains, "delay": delay, "noise": 0.0005}))
    layout = arm(tmp_path)
    fit = json.loads(json.dumps(fit_simulator(layout, [demo])))
    assert fit["delay"]["commands"] == pytest.approx(delay, abs=0.01)
    assert [j["gains"] for j in fit["joints"].values()] == pytest.approx([gains] * 2, rel=0.2)
    assert fit["after"] < 0.001 < 0.01 < fit["before"]
    assert f"{fit['after']:.2g}" in describe(fit)[1]
    assert fit_simulator(layout, [demo], fit)["before"] == pytest.approx(fit["after"], rel=0.01)
    env, drawn = SimEnv(layout, fit), []
    for seed in range(20):
        env.reset(seed=seed)
        drawn.append([env.model.actuator_gainprm[0, 0] / 600, *env.world.variation.dynamics.delays])
    assert np.mean(drawn, axis=0) == pytest.approx([gains, delay], rel=0.25)
    assert (np.ptp(drawn, axis=0) > [0.2 * gains, 0.01]).all()


def test_a_model_that_is_right_stays_as_it_is(tmp_path):
    demo = wander(arm(tmp_path, randomise={"noise": 0.001}))
    fit = fit_simulator(arm(tmp_path), [demo])
    assert fit["joints"]["elbow"] == pytest.approx(
        {"gains": 1, "damping": 1, "joint_friction": 0.05}
    )
    assert fit["delay"]["commands"] < 0.002


@pytest.mark.parametrize("mode", ["velocity", "effort", "trajectory"])
def test_other_controllers_are_fitted(tmp_path, mode):
    keys = {"mode": mode, "max_speed": None, "stop": 0 if mode == "effort" else None}
    keys = {"type": "trajectory_msgs/JointTrajectory"} if mode == "trajectory" else keys
    robot = variant(ARM, action=keys)
    model = MODEL.replace("<option", '<option gravity="0 0 0"')
    demo = wander(arm(tmp_path, model, robot, randomise={"delay": 0.06}), 4, 0.4)
    fit = fit_simulator(arm(tmp_path, model, robot), [demo])
    assert fit["after"] < 0.5 * fit["before"]
    assert fit["delay"]["commands"] == pytest.approx(0.06, abs=0.02 if mode == "effort" else 0.01)


def test_a_reversed_joint_is_named_by_the_pose_of_the_tool(tmp_path):
    robot = ARM | {"state": [*ARM["state"], {"frame": "tip", "reference": "world"}]}
    demo = wander(arm(tmp_path, robot=robot), 3)
    wrong = MODEL.replace('name="elbow"', 'name="elbow" axis="0 -1 0"')
    with pytest.raises(OtilError, match="its joint elbow is reversed"):
        fit_simulator(arm(tmp_path, wrong, robot), [demo])
    assert "skipped" in fit_simulator(arm(tmp_path, wrong, robot, fit=False), [demo])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda states: states * [1, -1], "joint elbow is reversed"),
        (lambda states: states + np.array([1.5, 0]), "move shoulder from .* another zero"),
    ],
)
def test_joints_that_the_model_cannot_follow_are_named(tmp_path, change, cause):
    demo = wander(arm(tmp_path), 3)
    demo = replace(demo, states=change(demo.states), next_states=change(demo.next_states))
    with pytest.raises(OtilError, match=cause):
        fit_simulator(arm(tmp_path), [demo])


def test_a_base_is_fitted_by_its_odometry_and_a_reversed_wheel_is_named(tmp_path):
    dock = load_robot("dock")

    def base(**keys):
        sim = dock.sim.model_validate(dock.sim.model_dump() | keys)
        return Layout(dock.model_copy(update={"sim": sim}))

    demo = wander(base(randomise={"gains": 0.4, "delay": 0.12}), reach=0.9)
    fit = fit_simulator(Layout(dock), [demo])
    assert fit["delay"]["cmd_vel"] == pytest.approx(0.12, abs=0.01)
    assert fit["joints"]["left_wheel"]["gains"] == pytest.approx(0.4, rel=0.2)
    text, joint = (PRESETS / "dock.xml").read_text(), '<joint name="left_wheel"'
    (tmp_path / "m.xml").write_text(text.replace(joint, f'{joint} axis="0 -1 0"'))
    with pytest.raises(OtilError, match="has left_wheel reversed"):
        fit_simulator(base(model=str(tmp_path / "m.xml")), [demo])


def test_where_there_is_nothing_to_fit_it_says_why(tmp_path):
    layout = arm(tmp_path)
    demo = wander(layout, 2)
    for episode, why in [
        (replace(demo, actions=demo.actions[:, :0]), "no commands"),
        (replace(demo, actions=demo.actions * 0), "never change"),
        (demo[:3], "too short"),
    ]:
        assert why in describe(fit := fit_simulator(layout, [episode]))[0]
    assert SimEnv(layout, fit).reset(seed=0)[0].shape == (2,)
