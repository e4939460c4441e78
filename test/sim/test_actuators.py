"""Whatever a model's actuators are, a command means what it means on the robot."""

import numpy as np
import pytest
from support import ARRAY, JOINT_STATE, layout_of

from otil_ros.errors import OtilError
from otil_ros.sim.env import SimEnv
from otil_ros.sim.world import World

MODEL = """
<mujoco>
  <compiler angle="radian"/>
  <option gravity="0 0 0" integrator="implicitfast"/>
  <default><joint damping="1" armature="0.05"/><geom size="0.05" contype="0"/></default>
  <worldbody>
    <body><joint name="a"/><geom/><site name="hub"/></body>
    <body><joint name="b"/><geom/></body>
  </worldbody>
  <tendon><fixed name="both"><joint joint="a" coef="0.5"/><joint joint="b" coef="0.25"/></fixed>
  </tendon>
  <equality><joint joint1="b" joint2="a" polycoef="0.1 2 0 0 0" active="{tied}"/></equality>
  <actuator>{actuators}</actuator>
  <keyframe><key qpos="0 0.1"/></keyframe>
</mujoco>
"""
ACTUATORS = [
    '<position joint="a" kp="200" kv="5" gear="2"/>',
    '<position joint="a" kp="200" kv="5" gear="-1" timeconst="0.02" inheritrange="0"/>',
    '<general joint="a" gainprm="0.8" biastype="affine" biasprm="3 -200 -5" ctrlrange="-255 255"/>',
    '<motor joint="a" gear="20" ctrlrange="-1 1"/>',
    '<velocity joint="a" kv="50" gear="2"/>',
    '<intvelocity joint="a" kp="200" kv="5" actrange="-3 3"/>',
    '<position joint="a" kp="200"/><velocity joint="a" kv="50"/>',
    '<pid joint="a" kp="200" kv="5" input="pos vel ff" slewmax="5"/>',
    '<dcmotor joint="a" resistance="1" motorconst="0.5"/>',
    '<position tendon="both" kp="900" kv="20"/>',
]


def env_of(folder, actuators, mode, joint="a", tied=False, **sim):
    if "<pid" in actuators or "<dcmotor" in actuators:
        pytest.importorskip("mujoco", minversion="4")
    (folder / "m.xml").write_text(MODEL.format(actuators=actuators, tied=str(tied).lower()))
    keys = {"position": {"max_speed": 2}, "velocity": {}, "effort": {"stop": 0}}[mode]
    command = {"topic": "c", "type": ARRAY, "joints": [joint], "mode": mode, "low": -1, "high": 1}
    fields = ["position", "velocity"]
    state = {"topic": "s", "type": JOINT_STATE, "joints": [joint], "fields": fields}
    sim["model"] = str(folder / "m.xml")
    robot = {"name": "r", "rate": 5, "horizon": 9, "state": [state], "sim": sim}
    env = SimEnv(layout_of(robot | {"action": [command | keys]}))
    env.reset(seed=0)
    return env


def after(env, command):
    return [env.step(np.array([command]))[0] for _ in range(10)][-1]


@pytest.mark.parametrize("actuators", ACTUATORS)
@pytest.mark.parametrize("mode", ["position", "velocity", "effort"])
def test_every_actuator_obeys_every_mode(tmp_path, actuators, mode):
    tied = "tendon" in actuators
    position, velocity = after(env_of(tmp_path, actuators, mode, tied=tied), 0.4)
    # An effort meets a damping of 1, and of 4 more from a joint that turns twice as fast.
    expected = 0.4 / 5 if tied and mode == "effort" else 0.4
    assert (position if mode == "position" else velocity) == pytest.approx(expected, rel=0.03)


def test_a_servo_made_for_a_motor_keeps_to_the_motors_force(tmp_path):
    env = env_of(tmp_path, '<motor joint="a" gear="0.1" ctrlrange="-1 1"/>', "position")
    assert after(env, 1.0)[1] == pytest.approx(0.1, rel=0.01)


@pytest.mark.parametrize("name", ["both", "pull"])
def test_a_robots_joint_may_be_a_tendon_or_an_actuator(tmp_path, name):
    actuator = '<position name="pull" tendon="both" kp="20" gear="3"/>'
    env = env_of(tmp_path, actuator, "position", "finger", joints={"finger": name})
    assert after(env, 0.3)[0] == pytest.approx(0.3, abs=0.002)
    assert env.data.qpos @ [0.5, 0.25] == pytest.approx(0.3, abs=0.002)


def test_a_thruster_on_a_site_takes_its_force(tmp_path):
    env = env_of(tmp_path, '<motor name="fan" site="hub" gear="0 0 0 0 0 2"/>', "effort", "fan")
    after(env, 0.3)
    assert env.data.qvel[0] == pytest.approx(0.6, rel=0.01)


def test_a_start_moves_the_joints_that_are_tied_to_it(tmp_path):
    env = env_of(tmp_path, ACTUATORS[0], "position", tied=True, start={"a": 0.3})
    assert env.data.qpos == pytest.approx([0.3, 0.7])


@pytest.mark.parametrize(
    ("actuators", "cause"),
    [("", "no actuator drives the joint a"), (ACTUATORS[-1], "also moves b")],
)
def test_a_joint_that_cannot_be_commanded_is_named(tmp_path, actuators, cause):
    with pytest.raises(OtilError, match=cause):
        env_of(tmp_path, actuators, "position")


def test_a_closed_linkage_follows_the_joint_that_is_placed(tmp_path):
    bar = '<geom type="capsule" size="0.01" contype="0" fromto="0 0 0 {}"/>'
    up, across = bar.format("0 0 0.1"), bar.format("0.1 0 0")
    (tmp_path / "m.xml").write_text(f"""
    <mujoco><compiler angle="radian"/>
      <default><joint axis="0 1 0" armature="0.001" damping="0.001"/></default>
      <worldbody>
        <body><joint name="crank"/>{up}<body name="top" pos="0 0 0.1"><joint/>{across}</body></body>
        <body name="rocker" pos="0.1 0 0"><joint/>{up}</body>
      </worldbody>
      <equality><connect body1="rocker" body2="top" anchor="0 0 0.1"/></equality>
    </mujoco>""")
    state = {"topic": "s", "type": JOINT_STATE, "joints": ["crank"]}
    sim = {"model": str(tmp_path / "m.xml"), "start": {"crank": 0.8}}
    world = World(layout_of({"name": "r", "rate": 5, "horizon": 9, "state": [state], "sim": sim}))
    assert world.data.qpos == pytest.approx([0.8, -0.8, 0.8], abs=0.01)
    world.pose([-0.6])
    assert world.data.qpos == pytest.approx([-0.6, 0.6, -0.6], abs=0.01)
