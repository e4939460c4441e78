import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ARM, BASE, JOINT_STATE, layout_of, variant

from otil_ros.control.guard import Guard
from otil_ros.demos.load import load_demos
from otil_ros.errors import OtilError
from otil_ros.robot.file import load_robot

POSE = "geometry_msgs/msg/PoseStamped"
NUMBERS = st.floats(-1e300, 1e300) | st.floats(0.3, 1.2)
COMMANDS = st.lists(st.tuples(NUMBERS, NUMBERS), min_size=1, max_size=40)
TRAJECTORY = variant(ARM, action={"type": "trajectory_msgs/JointTrajectory"})
AT_REST = np.array([0.5, 1.0, np.nan, np.nan])  # Shoulder and elbow; the command is the reverse.


def begun(robot, in_force=(1.0, 0.5), readings=AT_REST, trained=None):
    guard = Guard(layout_of(robot))
    guard.begin(readings, np.array(in_force), trained and layout_of(trained).robot.model_dump())
    return guard


def decoded(sent):
    """The numbers of each message, after a trip through its bytes."""
    signals = [(channel.signal, message) for channel, message in sent]
    return [s.read(s.kind.decode(s.kind.encode(message)))[1].tolist() for s, message in signals]


def step(guard, asked, readings=AT_REST):
    guard.aim(np.array(asked, float), readings)
    return [row for substep in range(guard.substeps) for row in decoded(guard.send(substep, 0))]


@given(COMMANDS, st.booleans())
def test_position_targets_keep_to_limits_speed_acceleration_and_lead(commands, stuck):
    guard, readings, sent = begun(ARM), AT_REST.copy(), [[1.0, 0.5]] * 2
    for asked in commands:
        sent += step(guard, asked, readings)
        assert np.abs(sent[-1] - readings[1::-1]).max() <= 0.2 + 1e-12
        assert guard.sent.tolist() == sent[-1]
        if not stuck:
            readings[1::-1] = sent[-1]
    assert (np.abs(sent) <= [2, 1]).all()
    assert np.abs(np.diff(sent, axis=0)).max() <= 1.0 / 100 + 1e-12
    assert np.abs(np.diff(sent, 2, axis=0)).max() <= 10 / 100**2 + 1e-12


@pytest.mark.parametrize("way", [1e-4, 0.003, 0.04, 0.06, 0.19, -0.11])
@pytest.mark.parametrize("command_rate", [20, 100, 500])
def test_a_jump_is_reached_soon_and_not_passed(way, command_rate):
    guard = begun(variant(ARM, command_rate=command_rate))
    sent = np.array([row[0] for _ in range(7) for row in step(guard, (1 + way, 0.5))])
    assert sent[-1] == pytest.approx(1 + way, abs=1e-12)
    assert np.abs(sent - 1).max() <= abs(way) + 1e-12


def test_a_motion_within_the_limits_passes_nearly_unchanged():
    guard, readings = begun(ARM), AT_REST.copy()
    for tick in range(1, 60):
        asked = (1 - 0.4 * (1 - np.cos(tick / 10)), 0.5)
        readings[1::-1] = step(guard, asked, readings)[-1]
        assert guard.sent == pytest.approx(asked, abs=1e-3)


def test_the_default_acceleration_hardly_changes_scripted_teleoperation(data):
    task = data / "tasks/so101-pick"
    demos = load_demos([task / "demos/episode_0001"], load_robot(task / "robot.yaml"))
    [episode], robot = demos.episodes, load_robot("so101").model_dump()
    paths = []
    for acceleration in (None, 1e6):
        guard = Guard(layout_of(variant(robot, action={"max_acceleration": acceleration})))
        guard.begin(np.tile(episode.actions[0], 2), episode.actions[0])
        paths.append([step(guard, a, np.tile(guard.last, 2))[-1] for a in episode.actions])
    changes = np.abs(np.subtract(*paths))
    assert (np.percentile(changes, 90) < 0.005, changes.max() < 0.04) == (True, True)


@given(COMMANDS)
def test_the_tighter_limits_of_two_files_hold(commands):
    ours = {"low": [-20, 0.4], "high": [20, 10], "max_speed": [10, 0.1]}
    guard, readings = begun(variant(ARM, action=ours), trained=ARM), AT_REST.copy()
    sent = [[1.0, 0.5]]
    for asked in commands:
        sent += step(guard, asked, readings)
        readings[1::-1] = sent[-1]
    assert (np.clip(sent, [-2, 0.4], [2, 1]) == sent).all()
    assert (np.abs(np.diff(sent, axis=0)) <= np.array([0.01, 0.001]) + 1e-12).all()
    guard.begin(readings, guard.last)
    assert guard.limits.speed.tolist() == [10, 0.1]


@pytest.mark.parametrize(
    ("limits", "cause"),
    [({"high": [0.5, 1]}, "of the file that the policy"), ({"low": 5, "high": 6}, "all outside")],
)
def test_a_policy_does_not_begin_outside_the_limits_that_it_was_trained_with(limits, cause):
    with pytest.raises(OtilError, match=cause):
        begun(ARM, trained=variant(ARM, action=limits))


@pytest.mark.parametrize(("written", "most"), [([1, 2], [1, 2]), (None, [2, 4])])
@given(COMMANDS)
def test_velocities_keep_to_limits_and_acceleration(written, most, commands):
    readings = np.array([0, 0, 0, np.nan, np.nan])
    guard = begun(variant(BASE, action={"max_acceleration": written}), (0.5, 1), readings)
    sent = [[0, 0], *(row for asked in commands for row in step(guard, asked, readings))]
    assert (np.abs(sent) <= [0.5, 1]).all()
    assert (np.abs(np.diff(sent, axis=0)) <= np.divide(most, 100) + 1e-12).all()
    assert decoded(guard.stop(0)) == [[0, 0]]


@pytest.mark.parametrize("asked", [(np.nan, 0), (0, np.inf), (0, 0, 0)])
def test_a_command_that_is_not_finite_never_gets_through(asked):
    with pytest.raises(OtilError, match="finite"):
        step(begun(ARM), asked)


def test_a_position_stop_holds_the_last_target_sent_or_sends_nothing():
    guard = begun(ARM)
    assert guard.stop(0) == []
    guard.aim(np.array([2.0, -1.0]), AT_REST)
    last = decoded(guard.send(0, 0))
    assert decoded(guard.stop(0)) == last == [pytest.approx([1.001, 0.499])]
    guard.begin(AT_REST, np.array([1.0, 0.5]))
    assert guard.stop(0) == []


def test_an_effort_stop_is_the_one_in_the_file():
    guard = begun(variant(ARM, action={"mode": "effort", "max_speed": None, "stop": [0.3, 0]}))
    assert step(guard, (9, 9))[-1] == [2, 1]
    assert decoded(guard.stop(0)) == [[0.3, 0]]


def test_taking_over_keeps_a_squeeze_but_not_a_distant_target():
    assert step(begun(ARM, in_force=(1.15, -0.9)), (1.15, 0.5))[0] == [1.15, 0.5]


def test_it_will_not_begin_outside_the_limits():
    with pytest.raises(OtilError, match=r"shoulder.position is at 1\.5"):
        begun(ARM, (1, 1.5), np.array([1.5, 1, np.nan, np.nan]))


@pytest.mark.parametrize(
    ("robot", "cause"),
    [
        (variant(ARM, action={"low": None}), "`low` and `high`"),
        (variant(ARM, action={"max_speed": None}), "`max_speed`"),
        (variant(ARM, state={"joints": ["elbow"]}), "shoulder.*measured position"),
        ({**ARM, "action": []}, "no `action`"),
    ],
)
def test_nothing_is_commanded_without_its_limits(robot, cause):
    with pytest.raises(OtilError, match=cause):
        Guard(layout_of(robot))


def test_a_trajectory_controller_gets_one_point_a_step_with_stamp_zero():
    guard = begun(TRAJECTORY)
    assert step(guard, (2, 1)) == [pytest.approx([1.015, 0.515])]
    [(_, message)] = guard.stop(1234.5)
    assert (message.joint_names, message.header.stamp.sec) == (["elbow", "shoulder"], 0)
    assert [point.time_from_start.nanosec for point in message.points] == [50_000_000]


@given(COMMANDS, st.floats(0, 1))
def test_a_trajectory_controller_is_never_asked_for_more_than_max_speed(commands, share):
    """It moves from the measured position to the point, however far the robot lags."""
    guard, readings = begun(TRAJECTORY), AT_REST.copy()
    for asked in commands:
        guard.aim(np.array(asked), readings)
        for _, message in guard.send(0, 0) + guard.would_stop(0):
            [point] = message.points
            way = point.positions - readings[1::-1]
            assert np.abs(way).max() <= 1.0 * point.time_from_start.nanosec / 1e9 + 1e-8
        readings[1::-1] += share * way


def test_a_trajectory_is_sent_though_its_first_substep_was_missed():
    guard = begun(TRAJECTORY)
    guard.aim(np.array([2.0, 1.0]), AT_REST)
    assert [len(guard.send(substep, 0)) for substep in (2, 3, 4)] == [1, 0, 0]


def test_stamped_commands_on_several_topics():
    drive = {**BASE["action"][0], "type": "geometry_msgs/TwistStamped", "frame_id": "base_link"}
    drive["fields"] = ["twist.linear.x", "twist.angular.z"]
    guard = Guard(layout_of({**ARM, "action": [drive, {**ARM["action"][0], "type": JOINT_STATE}]}))
    guard.begin(AT_REST, np.array([0, 0, 1, 0.5]))
    assert step(guard, (9, -9, 9, 9))[-2:] == [
        pytest.approx([0.1, -0.2]),
        pytest.approx([1.015, 0.515]),
    ]
    stop = guard.stop(12.5)
    assert decoded(stop) == [[0, 0], pytest.approx([1.015, 0.515])]
    assert (stop[0][1].header.stamp.sec, stop[0][1].header.frame_id) == (12, "base_link")


def test_a_pose_target_needs_its_orientation():
    fields = {"type": POSE, "joints": None, "fields": ["pose.position.y", "pose.position.x"]}
    robot = variant(ARM, state=fields, action={**fields, "measured": "joint_states"})
    with pytest.raises(OtilError, match=r"pose\.orientation must be a unit quaternion"):
        Guard(layout_of(robot))
    guard = begun(variant(robot, action={"fixed": {"pose.orientation.x": 1}}), (0.5, 1.0))
    assert np.linalg.norm(np.subtract(step(guard, (0, 0))[-1], [0.5, 1.0])) < 0.05
    assert guard.stop(0)[0][1].pose.orientation.x == 1
