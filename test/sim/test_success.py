import math

import mujoco
import pytest

from otil_ros.errors import OtilError
from otil_ros.robot.file import validated
from otil_ros.robot.success_spec import SuccessSpec
from otil_ros.sim.success import Success

MODEL = """
<mujoco>
  <worldbody>
    <geom name="table" type="plane" size="1 1 1"/>
    <body name="goal" pos="0.2 0.1 0"/>
    <body name="arm" pos="0 0 0.5"><joint name="lift" type="slide"/><geom size="0.02"/>
      <body name="jaw" pos="0.2 0.1 -0.4"><geom size="0.01"/></body>
    </body>
    <body name="cube"><freejoint name="cube"/><geom type="box" size="0.01 0.01 0.01"/></body>
  </worldbody>
</mujoco>
"""
PICK = {
    "once": {"cube.z": [0.03, math.inf]},
    "near": {"cube": {"to": [0.2, 0.1], "within": 0.03}},
    "touching": {"cube": "table"},
    "apart": {"cube": "arm"},
}
START, LIFTED, PLACED = [0, 0.2, -0.1, 0.0099], [0, 0.2, 0, 0.05], [0, 0.21, 0.11, 0.0099]
HELD = [-0.075, *PLACED[1:]]


def unmet(spec, *episodes, velocity=0.0):
    """What is wrong with the last episode. Each is a list of qpos, or of how they start."""
    model = mujoco.MjModel.from_xml_string(MODEL)
    data = mujoco.MjData(model)
    success = Success(validated(SuccessSpec, spec, "success"), model, data)
    for episode in episodes:
        success.reset()
        for qpos in episode:
            data.qpos[: len(qpos)], data.qvel[2] = qpos, velocity
            mujoco.mj_forward(model, data)
            success.watch()
    return success.unmet()


@pytest.mark.parametrize(
    ("episode", "expected"),
    [
        ([START, LIFTED, HELD, PLACED], []),
        ([START, PLACED], ["cube.z has been in [0.03, inf]"]),
        ([START, LIFTED, HELD], ["cube is clear of arm"]),
        ([START, [0, 0.2, 0.1, 0.05]], ["cube touches table"]),
        ([LIFTED, PLACED, START], ["cube is within 0.03 m of [0.2, 0.1]"]),
    ],
)
def test_a_pick_is_lifted_put_down_at_the_goal_and_let_go(episode, expected):
    assert unmet(PICK, episode) == expected


def test_the_past_counts_until_the_next_episode():
    assert unmet(PICK, [LIFTED], [PLACED])
    avoid = {"avoid": {"jaw": ["table", "cube"]}}
    assert unmet(avoid, [HELD, PLACED]) == ["jaw has kept clear of table, cube"]
    assert not unmet(avoid, [HELD], [PLACED])


def test_a_goal_is_a_body_seen_from_above_or_a_point_in_space():
    above = [[0, 0.2, 0.1, 0.3]]
    assert not unmet({"near": {"cube": {"to": "goal", "within": 0.01}}}, above)
    assert unmet({"near": {"cube": {"to": [0.2, 0.1, 0], "within": 0.01}}}, above)


@pytest.mark.parametrize(
    ("name", "quaternion", "value"),
    [
        ("lift", [1, 0, 0, 0], 0.05),
        ("cube.y", [1, 0, 0, 0], 0.4),
        ("jaw.z", [1, 0, 0, 0], 0.15),
        ("cube.speed", [1, 0, 0, 0], 0.7),
        ("cube.yaw", [math.cos(1), 0, 0, -math.sin(1)], -2),
        ("cube.tilt", [math.cos(0.3), math.sin(0.3), 0, 0], 0.6),
    ],
)
def test_bounds_measure_joints_and_bodies(name, quaternion, value):
    episode = [[0.05, 0.3, 0.4, 0.5, *quaternion]]
    assert not unmet({"bounds": {name: [value - 1e-6, value + 1e-6]}}, episode, velocity=-0.7)
    assert unmet({"bounds": {name: [value + 1e-6, math.inf]}}, episode, velocity=-0.7)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({}, "give one or more of bounds"),
        ({"apart": {"cube": []}}, "apart.cube"),
        ({"bounds": {"cube.z": [1, 0]}}, "lowest, highest"),
        ({"bounds": {"cube": [0, 1]}}, "joints: lift$"),
        ({"once": {"box.z": [0, 1]}}, "no body 'box'.*cube"),
        ({"touching": {"cube": "floor"}}, "no body 'floor'"),
        ({"apart": {"cube": "goal"}}, "goal can touch nothing"),
    ],
)
def test_a_check_that_cannot_be_made_is_refused(spec, cause):
    with pytest.raises(OtilError, match=cause):
        unmet(spec)
