import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ARM, BASE, JOINT_STATE, layout_of, variant

from otil_ros.control.guard import Guard
from otil_ros.errors import OtilError

POSE = "geometry_msgs/msg/PoseStamped"
WISHES = st.lists(st.tuples(*[st.floats(-1e300, 1e300)] * 2), min_size=1, max_size=40)
AT_REST = np.array([0.5, 1.0, np.nan, np.nan])  # Shoulder and elbow; the command is the reverse.


def begun(robot, in_force=(1.0, 0.5), readings=AT_REST):
    guard = Guard(layout_of(robot))
    guard.begin(readings, np.array(in_force))
    return guard


def decoded(sent):
    """The numbers of each message, after a trip through its bytes."""
    signals = [(channel.signal, message) for channel, message in sent]
    return [s.read(s.kind.decode(s.kind.encode(message)))[1].tolist() for s, message in signals]


def step(guard, wish, readings=AT_REST):
    guard.aim(np.array(wish, float), readings)
    return [row for substep in range(guard.substeps) for row in decoded(guard.send(substep, 0))]


@given(WISHES, st.booleans())
def test_position_targets_keep_to_limits_speed_and_lead(wishes, stuck):
    guard, readings, sent = begun(ARM), AT_REST.copy(), [[1.0, 0.5]]
    for wish in wishes:
        sent += step(guard, wish, readings)
        assert np.abs(sent[-1] - readings[1::-1]).max() <= 0.2 + 1e-12
        assert guard.sent.tolist() == sent[-1]
        if not stuck:
            readings[1::-1] = sent[-1]
    assert (np.abs(sent) <= [2, 1]).all()
    assert np.abs(np.diff(sent, axis=0)).max() <= 1.0 / 100 + 1e-12


@given(WISHES)
def test_velocities_keep_to_limits_and_acceleration(wishes):
    readings = np.array([0, 0, 0, np.nan, np.nan])
    guard = begun(variant(BASE, action={"max_acceleration": [1, 2]}), (0.5, 1), readings)
    sent = [[0, 0], *(step(guard, wish, readings)[-1] for wish in wishes)]
    assert (np.abs(sent) <= [0.5, 1]).all()
    assert (np.abs(np.diff(sent, axis=0)) <= np.array([0.1, 0.2]) + 1e-12).all()
    assert decoded(guard.stop(0)) == [[0, 0]]


@pytest.mark.parametrize("wish", [(np.nan, 0), (0, np.inf), (0, 0, 0)])
def test_a_wish_that_is_not_finite_never_gets_through(wish):
    with pytest.raises(OtilError, match="finite"):
        step(begun(ARM), wish)


def test_a_position_stop_holds_the_last_target_sent_or_sends_nothing():
    guard = begun(ARM)
    assert guard.stop(0) == []
    guard.aim(np.array([2.0, -1.0]), AT_REST)
    last = decoded(guard.send(0, 0))
    assert decoded(guard.stop(0)) == last == [pytest.approx([1.01, 0.49])]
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
    guard = begun(variant(ARM, action={"type": "trajectory_msgs/JointTrajectory"}))
    assert step(guard, (2, 1)) == [[1.05, 0.55]]
    [(_, message)] = guard.stop(1234.5)
    assert (message.joint_names, message.header.stamp.sec) == (["elbow", "shoulder"], 0)
    assert [point.time_from_start.nanosec for point in message.points] == [50_000_000]


def test_stamped_commands_on_several_topics():
    drive = {**BASE["action"][0], "type": "geometry_msgs/TwistStamped", "frame_id": "base_link"}
    drive["fields"] = ["twist.linear.x", "twist.angular.z"]
    guard = Guard(layout_of({**ARM, "action": [drive, {**ARM["action"][0], "type": JOINT_STATE}]}))
    guard.begin(AT_REST, np.array([0, 0, 1, 0.5]))
    assert step(guard, (9, -9, 9, 9))[-2:] == [[0.5, -1], [1.05, 0.55]]
    stop = guard.stop(12.5)
    assert decoded(stop) == [[0, 0], [1.05, 0.55]]
    assert (stop[0][1].header.stamp.sec, stop[0][1].header.frame_id) == (12, "base_link")


def test_a_pose_target_needs_its_orientation():
    fields = {"type": POSE, "joints": None, "fields": ["pose.position.y", "pose.position.x"]}
    robot = variant(ARM, state=fields, action={**fields, "measured": "joint_states"})
    with pytest.raises(OtilError, match=r"pose\.orientation must be a unit quaternion"):
        Guard(layout_of(robot))
    guard = begun(variant(robot, action={"fixed": {"pose.orientation.x": 1}}), (0.5, 1.0))
    assert step(guard, (0, 0))[-1] == [0.45, 0.95]
    assert guard.stop(0)[0][1].pose.orientation.x == 1
