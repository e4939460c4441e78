import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ARM, ARRAY, BASE, array, joint_state, layout_of, odometry, twist, variant

from otil_ros.errors import OtilError
from otil_ros.robot.clock import ClockWatch
from otil_ros.robot.messages import message_type, set_time
from otil_ros.robot.sampler import Sampler

POSE = "geometry_msgs/msg/PoseStamped"


def sampler_of(robot):
    return Sampler(layout_of(robot))


def state_of(robot, **messages):
    sampler = sampler_of(robot)
    for topic, message in messages.items():
        sampler.hear(topic, message, 0)
    sampler.tick(0)
    return sampler.state


@given(st.permutations([("shoulder", 1), ("elbow", 2), ("left_shoulder", np.nan), ("wheel", 4)]))
def test_joints_are_picked_by_name(joints):
    assert state_of(ARM, joint_states=joint_state(**dict(joints))).tolist() == [1, 2]


def test_joints_from_several_publishers_each_have_their_own_age():
    sampler = sampler_of(ARM)
    sampler.hear("joint_states", joint_state(shoulder=1), 0)
    assert "elbow.position has not arrived on joint_states" in sampler.problem(0)
    sampler.hear("joint_states", joint_state(elbow=2), 0.15)
    assert sampler.problem(0.15) is None
    sampler.hear("joint_states", joint_state(elbow=2, other=0), 0.3)
    assert "shoulder.position on joint_states is stale" in sampler.problem(0.3)


def test_a_slow_topic_is_fresh_between_its_messages():
    sampler = sampler_of(BASE)
    for now in (0, 0.5, 1):
        sampler.hear("odom", odometry(), now)
    assert sampler.problem(1.6) is None
    assert "stale" in sampler.problem(2.3)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (joint_state(shoulder=5, elbow=np.nan), "elbow.position is NaN"),
        (joint_state(shoulder=5, elbow=5), "`velocity` has 0 numbers"),
    ],
)
def test_a_bad_message_is_named_and_changes_nothing(message, cause):
    fields = ["position", "velocity"] if "velocity" in cause else ["position"]
    sampler = sampler_of(variant(ARM, state={"fields": fields}))
    with pytest.raises(OtilError, match=cause):
        sampler.hear("joint_states", message, 0)
    assert np.isnan(sampler.readings).all()
    assert cause in sampler.problem(0)


def test_a_step_pairs_its_state_with_the_command_that_answers_it():
    sampler = sampler_of(BASE)
    sampler.hear("odom", odometry(1), 0)
    sampler.hear("cmd_vel", twist(0.1), 0)
    assert sampler.tick(0) is None
    sampler.hear("cmd_vel", twist(0.2), 0.05)
    sampler.hear("odom", odometry(2), 0.09)
    step = sampler.tick(0.1)
    assert (step.state[0], step.action[0], step.next_state[0]) == (1, 0.2, 2)


def test_no_step_spans_a_gap():
    sampler, steps = sampler_of(BASE), []
    for tick in range(12):
        if not 3 <= tick < 9:
            sampler.hear("odom", odometry(tick), tick / 10)
        steps.append(sampler.tick(tick / 10))
    assert max(step.next_state[0] - step.state[0] for step in steps if step) == 1


@pytest.mark.parametrize(("timeout", "later"), [(None, 0.3), (1, 0)])
def test_a_key_press_holds_as_long_as_the_controller_would(timeout, later):
    sampler = sampler_of(variant(BASE, action={"timeout": timeout}))
    assert sampler.command(0).tolist() == [0, 0]
    sampler.hear("cmd_vel", twist(0.3), 1)
    assert (sampler.command(1.9)[0], sampler.command(2.1)[0]) == (0.3, later)


def test_a_target_outlives_a_restart_only_if_the_robot_still_follows_it():
    sampler = sampler_of(ARM)
    sampler.hear("joint_states", joint_state(shoulder=0.5, elbow=1), 0)
    sampler.hear("commands", array(1.1, 0.5), 0)
    sampler.hear("joint_states", joint_state(shoulder=0.4, elbow=1), 1)
    sampler.restart(1)
    assert sampler.command(1).tolist() == [1.1, 0.4]


@pytest.mark.parametrize("fields", [[".yaw"], [".z", ".w"], [""], [".x", ".y", ".z", ".w"]])
def test_orientation_has_no_jump_at_a_wrap_or_a_sign_flip(fields):
    robot = variant(BASE, state={"fields": [f"pose.pose.orientation{field}" for field in fields]})
    before = state_of(robot, odom=odometry(yaw=np.pi - 0.01))
    assert state_of(robot, odom=odometry(yaw=0.01 - np.pi)) == pytest.approx(before, abs=0.021)
    assert state_of(robot, odom=odometry(yaw=np.pi - 0.01, sign=-1)) == pytest.approx(before)
    assert np.abs(state_of(robot, odom=odometry(yaw=0)) - before).max() > 1.9


def test_a_joint_can_be_declared_an_angle():
    state = state_of(
        variant(ARM, state={"angles": ["elbow"]}), joint_states=joint_state(shoulder=1, elbow=np.pi)
    )
    assert state == pytest.approx([1, -1, 0])


def test_several_topics_arrays_and_relative_positions():
    robot = {
        **BASE,
        "state": [
            {"topic": "goal", "type": POSE, "fields": ["pose.position"]},
            {"topic": "tool", "type": POSE, "fields": ["pose.position.x"], "relative_to": "goal"},
            {"topic": "embedding", "type": ARRAY, "size": 2},
            {"topic": "scan", "type": "sensor_msgs/LaserScan", "fields": ["ranges[1]"]},
        ],
    }
    goal, tool, scan = (
        message_type(name).blank() for name in (POSE, POSE, "sensor_msgs/msg/LaserScan")
    )
    goal.pose.position.x, tool.pose.position.x, scan.ranges = 1, 5, np.array([7, 8], np.float32)
    state = state_of(robot, goal=goal, tool=tool, embedding=array(2, 3), scan=scan)
    assert state.tolist() == [1, 0, 0, 4, 2, 3, 8]


def test_an_array_of_the_wrong_width_is_named():
    with pytest.raises(OtilError, match="3 numbers, and the robot file 2"):
        sampler_of(ARM).hear("commands", array(1, 2, 3), 0)


def test_a_trajectory_is_followed_through_its_points():
    kind = message_type("trajectory_msgs/msg/JointTrajectory")
    message = kind.blank()
    message.joint_names = ["shoulder", "elbow"]
    for seconds in (1, 3):
        point = kind.blank("trajectory_msgs/msg/JointTrajectoryPoint")
        point.positions = np.array([seconds, -seconds], float)
        set_time(point.time_from_start, seconds)
        message.points.append(point)
    sampler = sampler_of(variant(ARM, action={"type": kind.name}))
    sampler.hear("commands", kind.decode(kind.encode(message)), 10)
    assert [sampler.command(now).tolist() for now in (11, 12, 20)] == [[-1, 1], [-2, 2], [-3, 3]]


def test_spare_bytes_after_a_message_are_allowed_and_missing_ones_are_not():
    kind = message_type(ARRAY)
    data = kind.encode(array(1, 2))
    assert kind.decode(data + bytes(8)).data.tolist() == [1, 2]
    for end in range(len(data)):
        with pytest.raises(OtilError, match="not a std_msgs"):
            kind.decode(data[:end])


def test_a_type_is_found_in_the_sourced_workspace(tmp_path, monkeypatch):
    folder = tmp_path / "share" / "gripper_msgs" / "msg"
    folder.mkdir(parents=True)
    (folder / "Grip.msg").write_text("std_msgs/Header header\nfloat32 width  # m\n")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    kind = message_type("gripper_msgs/msg/Grip")
    assert list(message_type(kind.name, kind.definition).fields()) == ["header", "width"]


@pytest.mark.parametrize(
    ("simulated", "passed", "jumped"),
    [
        (False, 0.02, False),
        (False, 1, True),
        (False, -1, True),
        (True, 0.2, False),
        (True, -0.01, True),
        (True, 5, True),
    ],
)
def test_clock_jumps(simulated, passed, jumped):
    watch = ClockWatch(simulated)
    assert watch.jump(100, 0) is None
    assert bool(watch.jump(100 + passed, 0.02)) == jumped
