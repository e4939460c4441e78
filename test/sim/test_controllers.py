"""The simulator's side of trajectories, Cartesian commands, grippers, frames and lidars."""

import math

import numpy as np
import pytest
from support import layout_of, variant

from otil_ros.errors import OtilError
from otil_ros.robot.file import load_robot
from otil_ros.robot.layout import Layout
from otil_ros.robot.messages import set_time
from otil_ros.sim.env import SimEnv
from otil_ros.sim.world import World

GRIPPER = "robotiq_85_left_knuckle_joint"
TOOL = {"frame": "tool0", "reference": "base", "fields": ["position", "orientation.yaw"]}
LIMITS = {"max_linear_speed": 0.25, "max_angular_speed": 1.0}
UR = {
    "name": "ur",
    "rate": 10,
    "horizon": 10,
    "command_rate": 30,
    "state": [
        TOOL,
        {"topic": "joint_states", "type": "sensor_msgs/JointState", "joints": [GRIPPER]},
    ],
    "action": [
        {
            "topic": "twist",
            "type": "geometry_msgs/TwistStamped",
            "fields": ["twist.linear", "twist.angular.z"],
            "mode": "velocity",
            "frame_id": "base",
            "tool": "tool0",
            **LIMITS,
        },
        {
            "topic": "gripper_cmd",
            "type": "control_msgs/action/GripperCommand",
            "joints": [GRIPPER],
            "mode": "position",
            "low": 0,
            "high": 0.79,
        },
    ],
    "sim": {"model": "ur5e", "scene": {"table": {"height": 0}}},
}
LIDAR = {
    "name": "base",
    "rate": 10,
    "horizon": 10,
    "state": [{"topic": "scan", "type": "sensor_msgs/LaserScan", "sectors": 8, "max_range": 3}],
    "sim": {
        "model": "turtlebot3",
        "bodies": {"scan": "base_scan"},
        "scene": {"fixtures": {"wall": {"box": [0.2, 1, 0.5], "at": [1.1, 0]}}},
        "start": {"base_footprint.yaw": -math.pi / 2},
    },
}


def drive(env, command, steps):
    for _ in range(steps):
        env.step(np.array(command, float))
    return env.sampler.readings[: env.layout.sensed].copy()


@pytest.mark.parametrize(
    ("keys", "signs"),
    [
        ({}, [1, 1, 1, 1]),
        ({"scale": 0.4}, [1, 1, 1, 1]),
        ({"frame_id": "base_link"}, [-1, -1, 1, 1]),
    ],
)
def test_a_twist_moves_the_tool_along_the_axes_of_its_frame(keys, signs):
    pytest.importorskip("mink")
    env = SimEnv(layout_of(variant(UR, action=keys)))
    env.reset(seed=0)
    before = drive(env, [0] * 5, 1)
    drive(env, [0.1, -0.05, -0.08, 0.3, 0.6], 10)
    moved = drive(env, [0, 0, 0, 0, 0.6], 5) - before
    assert moved[:4] == pytest.approx(np.multiply(signs, [0.1, -0.05, -0.08, 0.3]), abs=0.002)
    assert moved[4] == pytest.approx(0.6, abs=0.01)
    assert env.data.body("tool0").xmat[8] == pytest.approx(-1, abs=1e-3)


def test_an_arm_that_pressed_on_the_table_leaves_it_soon():
    pytest.importorskip("mink")
    env = SimEnv(layout_of(UR))
    env.reset(seed=0)
    pressed = drive(env, [0, 0, -0.25, 0, 0], 50)[2]
    assert pressed > 0.1
    assert drive(env, [0, 0, 0.25, 0, 0], 10)[2] > pressed + 0.1


def test_a_pose_is_reached_and_a_state_with_no_joints_poses_the_arm():
    pytest.importorskip("mink")
    pose = {
        "topic": "target",
        "type": "geometry_msgs/PoseStamped",
        "fields": ["pose.position", "pose.orientation"],
        "orientation": [0.7071, -0.7071, 0, 0],
        "mode": "position",
        "measured": "tool0",
        "low": -2,
        "high": 2,
        **LIMITS,
    }
    state = [{"frame": "tool0", "reference": "base_link"}]
    env = SimEnv(layout_of(UR | {"state": state, "action": [pose]}))
    goal = env.reset(seed=0)[0] + [0.1, 0.15, -0.1, 0.2, -0.2, 0.4]
    assert drive(env, goal, 25) == pytest.approx(goal, abs=0.002)
    assert env.reset(seed=1, options={"state": goal})[0] == pytest.approx(goal, abs=0.002)


def test_a_trajectory_is_followed_by_its_stamp_and_times_from_where_the_arm_is():
    world = World(Layout(load_robot("fr3")))
    channel, start = world.layout.action[0], world.data.qpos[:7].copy()
    message = channel.signal.kind.blank()

    def progress(seconds):
        world.advance(seconds)
        return (world.data.qpos[0] - start[0]) / 0.2

    channel.signal.write(message, start + 0.2, 2.0)
    world.command(channel, message)
    assert [progress(0.5), progress(0.5)] == pytest.approx([0.25, 0.5], abs=0.03)
    channel.signal.write(message, start, 2.0)
    set_time(message.header.stamp, 99)  # It began a second ago, so one is left.
    world.command(channel, message, clock=100)
    assert [progress(0.5), progress(1)] == pytest.approx([0.25, 0], abs=0.03)
    with pytest.raises(OtilError, match="had ended"):
        world.command(channel, message, clock=200)


def test_a_lidar_sees_the_wall_where_it_is_and_not_its_own_robot():
    world = World(layout_of(LIDAR))
    groups = world.model.geom_group.copy()
    ((channel, scan),) = world.sense(0)
    ranges = channel.signal.read(channel.signal.kind.decode(channel.signal.kind.encode(scan)))[1]
    assert ranges[2] == pytest.approx(1, abs=0.001)  # To its left.
    assert list(ranges[[0, 4, 5, 6, 7]]) == [3] * 5
    assert np.isinf(scan.ranges[0])
    assert np.array_equal(world.model.geom_group, groups)


@pytest.mark.parametrize(
    ("robot", "cause"),
    [
        (variant(LIDAR, state={"max_range": None}), "max_range"),
        (variant(UR, action={"tool": None}), "with `tool`"),
        (variant(UR, action={"tool": "base"}), "no driven joint moves base"),
        (variant(UR, state={"frame": "tcp"}), "sim.frames.*no body or site tcp.*tool0"),
    ],
)
def test_what_cannot_be_simulated_is_named(robot, cause):
    if any("tool" in entry for entry in robot.get("action", [])):
        pytest.importorskip("mink")
    with pytest.raises(OtilError, match=cause):
        World(layout_of(robot))
