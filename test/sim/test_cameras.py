import numpy as np
import pytest
from filmed import KEY, cloned, filmed

from otil_ros import SimEnv, load_policy
from otil_ros.errors import OtilError
from otil_ros.robot.file import load_robot
from otil_ros.robot.layout import Layout
from otil_ros.sim.observation import prepare_evaluation
from otil_ros.sim.operator import Attempt
from otil_ros.vision.binding import columns, with_encoder


def encoded(path):
    return SimEnv(Layout(with_encoder(load_robot(path), filmed().encoder)))


def test_the_demos_place_the_camera_and_tie_its_keypoint():
    cameras = SimEnv(filmed().demos.layout).world.cameras
    placement, real = cameras.placements[KEY], SimEnv(filmed().real).model
    assert np.linalg.norm(placement.pinhole.position - real.camera("front").pos) < 0.015
    assert placement.delay == pytest.approx(0.1, abs=0.02)
    assert cameras.notes[0].endswith("keypoint 0 is `block`")


def test_projected_keypoints_are_those_of_the_real_camera():
    model, real = encoded(filmed().plain), encoded(filmed().real)
    assert "projected" in prepare_evaluation(model)[0]
    assert "rendered" in prepare_evaluation(real)[0]
    model.reset(seed=77), real.reset(seed=77)
    attempt, own, misses = Attempt(real, 77), columns(model.layout, KEY), []
    for _ in range(30):
        command = attempt.act()
        model.step(command)
        seen = real.step(command)[0]
        model.data.qpos[:], model.data.qvel[:] = real.data.qpos, real.data.qvel
        misses.append(np.abs(model.layout.state_of(model.sampler.readings) - seen)[own].max())
    assert np.median(misses) < 0.012  # Four pixels; with the model's own camera it is some 25.
    model.reset(options={"state": seen})
    assert np.linalg.norm(model.data.body("block").xpos - real.data.body("block").xpos) < 0.02


def test_a_policy_takes_the_images_of_a_simulated_robot():
    env, policy = SimEnv(filmed().real), load_policy(cloned())
    observation, _ = env.reset(seed=1)
    assert env.observation_space.contains(observation)
    assert observation["state"].shape == (5,)
    twin, other = encoded(filmed().real), load_policy(cloned())
    twin.world.cameras.renders = True
    state, _ = twin.reset(seed=1)
    policy.reset(), other.reset()
    for _ in range(12):
        command = policy.act(observation)
        assert np.array_equal(command, other.act(state))
        observation, state = env.step(command)[0], twin.step(command)[0]
    assert state[7] > 0


def test_a_camera_that_the_model_lacks_is_named():
    robot = load_robot("push-camera")
    lacking = robot.model_copy(update={"sim": robot.sim.model_copy(update={"cameras": {}})})
    with pytest.raises(OtilError, match=f"sim.cameras must name .* {KEY}"):
        SimEnv(Layout(lacking))
