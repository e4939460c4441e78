import numpy as np
import pytest
from robots import CARTESIAN, DOWN, GRIPPER, HANDED, POSE, TF, parts, pose
from scipy.spatial.transform import Rotation
from support import ARM, BASE, JOINT_STATE, layout_of, save_robot, variant

from otil_ros.errors import OtilError
from otil_ros.robot.coordinate import Kind
from otil_ros.robot.file import load_robot
from otil_ros.robot.layout import Layout
from otil_ros.robot.spec import Robot

SCAN = {"topic": "scan", "type": "sensor_msgs/msg/LaserScan"}
GROUP = {"topic": "group", "type": "interbotix_xs_msgs/msg/JointGroupCommand", "fields": ["cmd"]}


def sensing(*state):
    return layout_of({"name": "r", "rate": 10, "horizon": 1, "state": list(state)})


def written(signal, values):
    signal.write(message := signal.kind.blank(), np.array(values, float), 0.1)
    return signal.kind.decode(signal.kind.encode(message))


def test_coordinates_know_what_they_are():
    fields = ["pose.pose.position.x", "pose.pose.orientation.yaw", "twist.twist.angular.z"]
    base, arm = layout_of(variant(BASE, {"fields": fields})), layout_of(ARM)
    assert [(each.kind, each.unit, each.axis, each.form) for each in base.state_coordinates] == [
        (Kind.POSITION, "m", "x", None),
        (Kind.ANGLE, "rad", "yaw", "cos"),
        (Kind.ANGLE, "rad", "yaw", "sin"),
        (Kind.VELOCITY, "rad/s", "z", None),
    ]
    assert [each.joint for each in arm.action_coordinates] == ["elbow", "shoulder"]
    odd = sensing({"topic": "j", "type": JOINT_STATE, "joints": ["twist.yaw", "effort"]})
    assert odd.state_is_pose.tolist() == [True, True]


def test_the_state_gives_back_its_readings():
    fields = ["pose.position.x", "pose.orientation.yaw"]
    chain = {"a": None, "b": "a", "c": "b"}
    entries = [{"topic": t, "type": POSE, "fields": fields, "relative_to": chain[t]} for t in "cab"]
    layout, readings = sensing(*entries), np.random.default_rng(0).uniform(-3, 3, (50, 6))
    assert layout.readings_of([layout.state_of(row) for row in readings]) == pytest.approx(readings)


@pytest.mark.parametrize("robot", [CARTESIAN, HANDED])
def test_a_stored_robot_is_the_same_robot(robot):
    layout = layout_of(robot)
    for keys in (layout.robot.model_dump(), layout.robot.model_dump(exclude_none=True)):
        again = Layout(Robot.model_validate(keys))
        assert again.signature == layout.signature
        assert not any(spec.blank for spec in again.robot.action)


def test_a_leader_arm_in_the_state_is_never_taken_for_the_robot():
    robot = ARM | {"state": [ARM["state"][0] | {"topic": "leader"}, *ARM["state"]]}
    with pytest.raises(OtilError, match=r"both leader and joint_states.*`measured`"):
        layout_of(robot)
    named = layout_of(variant(robot, action={"measured": "/joint_states"}))
    assert named.measured.tolist() == [3, 2]


def test_a_blank_limit_loads_and_is_remembered(tmp_path):
    path = save_robot(tmp_path, variant(BASE, action={"max_acceleration": None}))
    robot = load_robot(path)
    assert Robot.model_validate(robot.model_dump()).action[0].blank == ["max_acceleration"]


def test_a_pose_is_commanded_and_measured_alike_and_stays_a_step_under_relative_to():
    layout, rng = layout_of(CARTESIAN), np.random.default_rng(0)
    [command], tool = layout.action, layout.state[1]
    assert (layout.robot.action[0].frame_id, layout.robot.action[0].tool) == ("base", "tool")
    assert layout.per_action("max_speed", 0.0).tolist() == [0.1] * 3 + [0.5] * 3
    for values in rng.uniform(-1, 1, (20, 6)):
        place, turn = parts(message := written(command.signal, values))
        expected = Rotation.from_rotvec(values[3:]) * Rotation.from_quat(DOWN)
        assert (turn * expected.inv()).magnitude() < 1e-9
        flipped = pose(place, Rotation.from_quat(-turn.as_quat()))
        assert command.signal.read(message)[1] == pytest.approx(values)
        readings = np.r_[rng.normal(size=3), tool.signal.read(flipped)[1]]
        assert layout.state_of(readings) @ layout.anchor_matrix == pytest.approx(values)
    other = layout_of(variant(CARTESIAN, action={"orientation": [0, 1, 0, 0]}))
    assert other.signature != layout.signature
    with pytest.raises(OtilError, match=r"half a turn .* \[0.0, 0.0, 0.0, 1.0\]"):
        tool.signal.read(pose([0, 0, 0]))


@pytest.mark.parametrize(("fields", "yaw"), [([], 0), (["pose.orientation.yaw"], 0.4)])
def test_the_rest_of_an_orientation_is_kept(fields, yaw):
    keys = {"fields": ["pose.position.z", *fields], "max_angular_speed": None}
    signal = layout_of(variant(CARTESIAN, action=keys)).action[0].signal
    turn = parts(written(signal, [0.1, yaw][: 1 + len(fields)]))[1]
    assert turn.apply(np.eye(3)[::2]) == pytest.approx(
        np.array([[np.cos(yaw), np.sin(yaw), 0], [0, 0, -1]])
    )


def test_a_unitless_twist_is_read_and_limited_in_si_units():
    signal = layout_of(variant(BASE, action={"scale": [0.4, 0.8]})).action[0].signal
    message = written(signal, [0.1, 0.4])
    assert (message.linear.x, message.angular.z) == (0.25, 0.5)
    assert signal.read(message)[1].tolist() == [0.1, 0.4]


def test_a_text_field_is_written_and_tells_entries_apart():
    arm = GROUP | {"joints": ["shoulder"], "mode": "position", "fixed": {"name": "arm"}}
    base = GROUP | {"joints": ["elbow"], "mode": "velocity", "fixed": {"name": 7}}
    first, second = (c.signal for c in layout_of(ARM | {"action": [arm, base]}).action)
    message = written(first, [0.5])
    assert (message.name, written(second, [1]).name) == ("arm", "7")
    assert (first.read(message)[1].tolist(), second.read(message)[1].tolist()) == ([0.5], [])


def test_a_single_number_can_be_a_joint():
    entry = {"topic": "c", "type": "std_msgs/Float64", "joints": ["elbow"], "mode": "position"}
    layout = layout_of(ARM | {"action": [entry]})
    assert (written(layout.action[0].signal, [0.5]).data, layout.measured.tolist()) == (0.5, [1])


def scan(signal, angles, ranges):
    message = signal.kind.blank()
    message.angle_min, message.angle_increment = angles[0], angles[1] - angles[0]
    message.range_min, message.range_max, message.ranges = 0.1, 8.0, np.array(ranges, np.float32)
    return signal.read(signal.kind.decode(signal.kind.encode(message)))[1]


@pytest.mark.parametrize("seed", range(12))
def test_sectors_are_the_same_however_the_lidar_spins(seed):
    rng, signal = np.random.default_rng(seed), sensing(SCAN | {"sectors": 4}).state[0].signal
    count, first = rng.integers(100, 900), rng.uniform(-np.pi, np.pi)
    angles = first + rng.choice([-1, 1]) * np.arange(count) * 2 * np.pi / count
    ranges = rng.choice([np.inf, np.nan, 0, 0.01, 99], count)
    ranges[np.cos(angles) > 0.99], ranges[np.sin(angles) < -0.99] = 2, 0.5
    assert scan(signal, angles, ranges).tolist() == [2, 8, 8, 0.5]


def test_a_span_a_range_and_bounds_on_all_sectors():
    keys = {"sectors": 2, "span": [-1, 1], "max_range": 3, "bounds": {"ranges": [0.2, np.inf]}}
    layout = sensing(SCAN | keys)
    nearest = scan(layout.state[0].signal, [-1.5, -0.5], [0.3, 5, -np.inf, 0.15])
    assert nearest == pytest.approx([3, 0.1])
    assert "range@28.65deg is 0.1" in layout.breach(nearest)
    beams = sensing(SCAN | {"fields": ["ranges.0", "ranges.1"]}).state[0].signal
    assert scan(beams, [0, 1], [2, np.inf]).tolist() == [2, 8]


@pytest.mark.parametrize(
    ("robot", "cause"),
    [
        (
            variant(ARM, {"type": TF, "joints": [], "fields": ["transforms.0"]}),
            "pick one by `frame",
        ),
        (variant(CARTESIAN, {"reference": None}), "needs `reference`"),
        (variant(CARTESIAN, {"reference": "camera"}), "needs one `reference`"),
        (variant(CARTESIAN, {"relative_to": "tool"}), "back to itself"),
        (variant(CARTESIAN, {"type": JOINT_STATE, "topic": "joint_states"}), "needs `sim.model`"),
        (variant(CARTESIAN, action={"frame_id": "world"}), "must be the same"),
        (variant(CARTESIAN, action={"orientation": [1, 1, 0, 0]}), "unit quaternion"),
        (variant(CARTESIAN, action={"fixed": {"pose.orientation.x": 1}}), "under `orientation`"),
        (variant(CARTESIAN, action={"fields": ["pose.position"]}), "has a `max_angular_speed`"),
        (variant(ARM, action={"max_linear_speed": 1}), "is for a command by `fields`"),
        (variant(ARM, {"sectors": 3}), "`sectors` is for"),
        (variant(BASE, action={"fixed": {"linear.y": "fast"}}), "takes a number"),
        (variant(BASE, action={"fixed": {"linear.y": float("nan")}}), "cannot be nan"),
        (variant(BASE, action={"type": "trajectory_msgs/JointTrajectory"}), "needs positions"),
        (BASE | {"action": BASE["action"] * 2}, "'cmd_vel' is listed twice"),
        (ARM | {"action": [GRIPPER | {"joints": ["a", "b"]}]}, "takes one joint"),
        (ARM | {"action": [GRIPPER | {"max_speed": 1}]}, "its own speed"),
        (ARM | {"state": [SCAN | {"span": [-90, 90]}]}, "in radians"),
    ],
)
def test_a_file_that_cannot_mean_what_it_says_is_refused(tmp_path, robot, cause):
    with pytest.raises(OtilError, match=cause):
        Layout(load_robot(save_robot(tmp_path, robot)))
