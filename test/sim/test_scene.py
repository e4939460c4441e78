import math
import re

import mujoco
import numpy as np
import pytest
import yaml
from support import ROOT, save_robot

from otil_ros.errors import OtilError
from otil_ros.robot.file import find_robot
from otil_ros.sim.env import SimEnv

TABLE = {"height": 0}
CUBE = {"box": 0.04, "at": [0.5, 0]}


@pytest.fixture
def build(tmp_path):
    def build(preset, scene=None, start=None, **top):
        robot = yaml.safe_load(find_robot(preset).read_text())
        robot["sim"] |= {"scene": scene, "start": start}
        return SimEnv(save_robot(tmp_path, robot | top))

    return build


def wait(env, steps=10):
    env.reset(seed=0)
    still = env.layout.positions(env.sampler.readings, 0.0)
    return [env.step(still) for _ in range(steps)][-1]


def test_the_manuals_scene_works_as_it_is_written(build):
    text = re.search(r"```yaml\n(sim:.*?)```", (ROOT / "docs/robots.md").read_text(), re.DOTALL)
    env, goals = build("so101", **yaml.safe_load(text[1])), set()
    for seed in range(5):
        env.reset(seed=seed)
        goals.add(env.data.body("goal").xpos[1])
    assert (len(goals), 0.08 <= min(goals) < max(goals) <= 0.14) == (5, True)
    assert not wait(env)[4]["is_success"]
    for axis, value in zip("xy", env.data.body("goal").xpos.copy(), strict=False):
        env.world.place(f"cube.{axis}", value)
    assert env.step(np.zeros(6))[1] == 1


@pytest.mark.parametrize(
    ("preset", "table", "top"),
    [
        ("so101", TABLE, 0),
        ("ur5e", {"height": -0.1, "size": [0.6, 1.2], "at": [0.6, 0]}, -0.1),
        ("fr3", TABLE, 0),
        ("turtlebot4", None, 0),
    ],
)
def test_things_rest_where_they_are_put_and_the_robot_keeps_its_home(build, preset, table, top):
    objects = {
        "box": {"box": [0.02, 0.04, 0.06], "at": [0.6, 0.3], "yaw": 0.5, "mass": 0.3},
        "can": {"cylinder": [0.06, 0.1], "at": [0.6, -0.3], "colour": [0, 0, 1]},
        "ball": {"sphere": 0.04, "at": [0.8, 0, top + 0.3]},
    }
    fixtures = {"shelf": {"box": 0.2, "at": [0.8, 0]}}
    env = build(preset, {"table": table, "objects": objects, "fixtures": fixtures})
    assert wait(env)[0] == pytest.approx(wait(build(preset))[0], abs=1e-4)
    found = np.array([env.data.body(name).xpos - [0, 0, top] for name in objects])
    expected = np.array([[0.6, 0.3, 0.03], [0.6, -0.3, 0.05], [0.8, 0, 0.22]])
    assert found == pytest.approx(expected, abs=1e-3)
    assert env.data.body("box").xquat[3] == pytest.approx(math.sin(0.25), abs=1e-3)
    masses = [env.model.body(name).mass[0] for name in ("box", "can")]
    assert masses == pytest.approx([0.3, 1000 * math.pi * 0.03**2 * 0.1])


def test_a_wall_stops_a_base_and_a_goal_does_not(build):
    wall = {"box": [0.1, 2, 0.3], "at": [0.4, 0]}
    env = build("turtlebot3", {"fixtures": {"wall": wall}, "goals": {"mark": {"at": [0.1, 0, 0]}}})
    env.reset(seed=0)
    states = [env.step(np.array([0.2, 0]))[0] for _ in range(30)]
    assert states[-1][0] == pytest.approx(0.35 - 0.038, abs=0.02)


@pytest.mark.parametrize(
    ("preset", "closed", "opening"), [("ur5e-robotiq", 0.79, 0), ("fr3-hand", 0, 0.039)]
)
def test_a_gripper_holds_a_cube_until_it_opens(build, preset, closed, opening):
    env = build(preset, {"table": TABLE, "objects": {"cube": CUBE | {"mass": 0.5}}})
    env.reset(seed=0)
    tool, cube = env.data.body("tool"), env.data.body("cube")
    env.data.qpos[-7:] = *tool.xpos, *tool.xquat
    home, gravity = env.layout.positions(env.sampler.readings, 0.0)[:-1], env.model.opt.gravity

    def play(move, grip, weight):
        gravity[2] = weight
        for _ in range(10):
            env.step(np.append(home + move, grip))
        return math.dist(tool.xpos, cube.xpos)

    assert play(0, closed, weight=0) < 0.002
    assert play(0.2, closed, weight=-9.81) < 0.003
    assert play(0.2, opening, weight=-9.81) > 0.1


@pytest.mark.parametrize("at", [[0.6, -0.3, 0.4], [0.2, 0.1, 0.7]])
def test_a_camera_looks_where_it_is_told_and_is_level(build, at):
    env = build("so101", {"cameras": {"side": {"at": at, "towards": [0.2, 0.1, 0]}}})
    right, up, back = env.data.camera("side").xmat.reshape(3, 3).T
    assert at - back * math.dist(at, [0.2, 0.1, 0]) == pytest.approx([0.2, 0.1, 0])
    assert (right[2], up[2] > -1e-9) == (pytest.approx(0), True)


def test_a_models_own_defaults_and_degrees_do_not_reach_the_scene(build, tmp_path):
    (tmp_path / "own.xml").write_text(
        '<mujoco><default><geom contype="0" conaffinity="0" mass="9" pos="0 0 1" euler="45 0 0"/>'
        '</default><worldbody><body><joint name="j"/><geom size="0.1"/></body></worldbody>'
        '<actuator><position joint="j"/></actuator></mujoco>'
    )
    joint = {"topic": "j", "type": "sensor_msgs/JointState", "joints": ["j"]}
    command = joint | {"topic": "c", "mode": "position", "low": -1, "high": 1, "max_speed": 1}
    sim = {"model": "own.xml", "scene": {"table": TABLE, "objects": {"cube": CUBE}}}
    env = build("so101", state=[joint], action=[command], sim=sim)
    wait(env)
    cube = env.model.body("cube")
    assert env.data.geom(cube.geomadr[0]).xpos == pytest.approx([0.5, 0, 0.02], abs=1e-3)
    assert cube.mass[0] == pytest.approx(0.064)
    assert not any(env.data.warning[kind].number for kind in range(mujoco.mjtWarning.mjNWARNING))


@pytest.mark.parametrize(
    ("scene", "cause"),
    [
        ({"objects": {"cube": CUBE}}, "nothing to stand on"),
        ({"table": TABLE, "objects": {"tool": CUBE}}, "already has a tool"),
        ({"cameras": {"wrist": {"at": [1, 0, 0], "towards": [0, 0, 0]}}}, "already has a wrist"),
        ({"objects": {"cube": CUBE}, "goals": {"cube": {"at": [0, 0]}}}, "'cube' is listed twice"),
        ({"objects": {"cube": CUBE | {"sphere": 0.1}}}, "cube: give one of"),
        ({"objects": {"cube": CUBE | {"box": -1}}}, r"cube\.box"),
        ({"objects": {"cube": CUBE | {"color": "red"}}}, "did you mean `colour`"),
        ({"goals": {f"g{at}": {"at": [0, 0]} for at in range(101)}}, "limited to 100"),
    ],
)
def test_a_scene_that_cannot_be_built_is_refused(build, scene, cause):
    with pytest.raises(OtilError, match=cause):
        build("so101", scene)
