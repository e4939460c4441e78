"""Commands and seldom signals read as the robot took them."""

import numpy as np
import pytest
from recordings import (
    COMMAND,
    NAMES,
    POSE,
    TRAJECTORY,
    commands,
    error,
    every,
    joints,
    line,
    load,
    number,
    pose,
    record,
    robot,
    states,
    trajectory,
)
from support import BASE, JOINT_STATE, array, layout_of, odometry, twist

from otil_ros.errors import OtilError
from otil_ros.robot.sampler import Sampler

FOLLOWS = robot(action=[COMMAND | {"type": TRAJECTORY}])
GOAL = {"topic": "/goal", "type": POSE, "fields": ["pose.position.x"]}
SWITCH = {"topic": "/grip", "type": "std_msgs/Float64", "fields": ["data"], "mode": "position"}
TRAJECTORIES = {
    "one distant point": [(0.001, trajectory(None, [(2, line(2))]))],
    "a sliding window": [
        (t + 0.001, trajectory(t - 0.1, [(s, line(t - 0.1 + s)) for s in every(20, 0.2)]))
        for t in every(50, 2)
    ],
    "a future stamp": [(0.001, trajectory(1, [(0, line(1)), (1, line(2))]))],
    "a past stamp": [(0.001, trajectory(-5, [(0, line(-5)), (7, line(2))]))],
    "a point ahead at each step": [
        (t + 0.001, trajectory(None, [(0.2, line(t + 0.2))])) for t in every(20, 2)
    ],
}


@pytest.mark.parametrize("kind", TRAJECTORIES)
def test_a_trajectory_gives_the_place_that_the_controller_has_reached(tmp_path, kind):
    rows = states(2, hz=100) + [(t, "/commands", m) for t, m in TRAJECTORIES[kind]]
    [episode] = load(record(tmp_path, rows), FOLLOWS).episodes
    assert (len(episode), error(episode)) == (40, pytest.approx(0, abs=0.002))


@pytest.mark.parametrize("given", [2, 3])
def test_velocities_and_accelerations_bend_a_trajectory_as_a_spline(given):
    curve = np.polynomial.Polynomial([0.1, 0.3, -0.5, 0.2, 0.4, -0.3][: 2 * given])
    points = [(t, *([curve.deriv(n)(t)] * 3 for n in range(given))) for t in (0, 1.5)]
    sampler = Sampler(layout_of(FOLLOWS))
    sampler.hear("commands", trajectory(None, points), 5)
    times = np.array([0.2, 0.7, 1.4, 1.5, 9])
    assert [sampler.command(5 + t)[0] for t in times] == pytest.approx(curve(times.clip(0, 1.5)))


def test_a_trajectory_that_had_ended_is_rejected_on_the_robots_clock():
    sampler = Sampler(layout_of(FOLLOWS))
    sampler.hear("joint_states", joints(0, [0, 0, 0]), 50)
    sampler.hear("commands", trajectory(-1, [(0, [0] * 3), (2, [1] * 3)]), 50)
    with pytest.raises(OtilError, match="had ended"):
        sampler.hear("commands", trajectory(-3, [(1, [9] * 3)]), 50)
    assert sampler.command(50.5) == pytest.approx([0.75] * 3)


def wrapped(values):
    return (values + np.pi) % (2 * np.pi) - np.pi


@pytest.mark.parametrize("read", [wrapped, lambda values: values % (2 * np.pi)])
@pytest.mark.parametrize("command_wraps", [False, True])
def test_a_joint_that_wraps_is_continuous(tmp_path, read, command_wraps):
    def true(t):
        return np.array([2.6 + t / 2, 0.4 - t / 2, 1 + t / 9])

    rows = states(2, lambda t: read(true(t)))
    rows += commands(2, lambda t: read(true(t)) if command_wraps else true(t))
    demos = load(record(tmp_path, rows))
    assert error(demos.episodes[0], true) < 0.011
    demos.require_trainable()


def test_demos_on_either_side_of_a_wrap_agree_and_the_running_robot_does_too(tmp_path):
    for start in (3.0, 3.2, 3.1):

        def read(t, start=start):
            return wrapped(line(t) + np.array([start, 0, 0]))

        record(tmp_path, states(1, read) + commands(1, read))
    demos = load(tmp_path)
    assert [episode.states[0, 0] for episode in demos.episodes] == pytest.approx([3, 3.2, 3.1])
    with pytest.raises(OtilError, match=r"`wraps: \[a\]`"):
        demos.require_trainable()
    keys = robot(first={"wraps": ["a"]}, action=[COMMAND | {"low": [2, -2, -2], "high": [5, 2, 2]}])
    load(tmp_path, keys).require_trainable()
    sampler = Sampler(layout_of(keys))
    sampler.hear("joint_states", joints(0, [3.2 - 2 * np.pi, 0, 0]), 0)
    assert sampler.readings[0] == pytest.approx(3.2)


def test_a_joint_in_degrees_does_not_wrap(tmp_path):
    def fast(t):
        return np.array([50 - 125 * t, 0, 0])

    [episode] = load(record(tmp_path, states(1, fast, 20) + commands(1, fast, 20))).episodes
    assert error(episode, fast) < 1e-6


def test_commands_with_no_names_take_the_last_order_that_was_named(tmp_path):
    rows = states(2)
    for t in every(50, 2):
        message = joints(t, line(t + 0.02)[::-1], NAMES[::-1])
        message.name = message.name if t == 0 else []
        rows.append((t + 0.001, "/commands", message))
    keys = robot(action=[COMMAND | {"type": JOINT_STATE}])
    assert error(load(record(tmp_path, rows), keys).episodes[0]) < 0.011


@pytest.mark.parametrize(
    ("state", "command", "cause"),
    [
        (line, lambda t: np.degrees(line(t)), "degrees and radians"),
        (lambda t: np.degrees(line(t)), line, "degrees and radians"),
        (line, lambda t: line(t)[[1, 0, 2]], "sends as a.position moves b.position"),
        (line, lambda t: line(t) * [1000, 1, 1], "a.position is .* different units"),
        (lambda t: 9 * line(t), lambda t: 9 * line(t), "far outside `low` and `high`"),
    ],
)
def test_commands_that_do_not_fit_the_state_or_the_limits_are_refused(
    tmp_path, state, command, cause
):
    bag = record(tmp_path, states(1, state) + commands(1, command))
    with pytest.raises(OtilError, match=cause):
        load(bag, robot(action=[COMMAND | {"low": -2, "high": 2}])).require_trainable()


@pytest.mark.parametrize(("hz", "delay"), [(10, 0.047), (50, 0.009), (200, 0.004)])
def test_a_second_publisher_of_zeros_is_left_out(tmp_path, hz, delay):
    zeros = [(t + delay, "/joint_states", joints(t + delay, [0, 0, 0])) for t in every(hz, 1.9)]
    [episode] = load(record(tmp_path, states(2) + commands(2) + zeros)).episodes
    assert (len(episode), error(episode)) == (40, pytest.approx(0, abs=0.011))
    assert "second publisher" in episode.notes[0]


def test_two_publishers_that_both_move_are_refused(tmp_path):
    other = [(t + 0.009, "/joint_states", joints(t + 0.009, 1 - line(t))) for t in every(50, 2)]
    with pytest.raises(OtilError, match="two publishers of /joint_states disagree"):
        load(record(tmp_path, states(2) + commands(2) + other))


def test_a_command_ends_where_the_robot_shows_that_it_was_dropped(tmp_path):
    rows = [(t, "/odom", odometry(0.4 * (min(t, 1) + np.clip(t - 4, 0, 1)))) for t in every(20, 8)]
    rows += [(t + 0.001, "/cmd_vel", twist(0.4)) for t in (0, 4)]
    [episode] = load(record(tmp_path, rows), BASE).episodes
    assert episode.actions[:, 0].tolist() == [0.4] * 10 + [0] * 30 + [0.4] * 10
    assert "`timeout: 1`" in episode.notes[0]


def test_a_gripper_that_is_commanded_once_or_never_costs_no_step(tmp_path):
    for grips in ([(1.5, 0.2)], [], [(1.5, 0.2), (1.9, 0.9)]):
        record(tmp_path, states(2) + commands(2) + [(t, "/grip", number(v)) for t, v in grips])
    demos = load(tmp_path, robot(action=[COMMAND, SWITCH | {"low": 0, "high": 0.9}]))
    once, never, twice = (episode.actions[:, 3].tolist() for episode in demos.episodes)
    assert (once, never) == ([0.9] * 30 + [0.2] * 10, [0.9] * 40)
    assert twice == [0.9] * 30 + [0.2] * 8 + [0.9] * 2
    assert sum("taken as 0.9" in note or "never commanded" in note for note in demos.notes) == 3


def test_seldom_commands_do_not_make_the_start_look_lost(tmp_path):
    grips = [(t, "/grip", number(v)) for t, v in ((0, 0.9), (0.4, 0.2), (1.9, 0.9))]
    keys = robot(action=[COMMAND, SWITCH | {"low": 0, "high": 0.9}])
    demos = load(record(tmp_path, states(2) + commands(2) + grips), keys)
    assert len(demos.episodes[0]) == 40
    assert not any("left out" in note for note in demos.notes)


@pytest.mark.parametrize("topic", ["/joint_states", "/finger"])
def test_a_finger_that_is_published_only_while_it_moves_holds(tmp_path, topic):
    def finger(t):
        return 0.04 - 0.08 * (np.clip(t, 1, 1.5) - 1) + 0.08 * (np.clip(t, 3, 3.5) - 3)

    moving = [*every(20, 1.5, 1), *every(20, 3.5, 3)]
    rows = states(5) + commands(5) + [(t, topic, joints(t, [finger(t)], "f")) for t in moving]
    keys = robot([{"topic": topic, "type": JOINT_STATE, "joints": ["f"]}])
    [episode] = load(record(tmp_path, rows), keys).episodes
    assert episode.states[:, 3] == pytest.approx([finger(step / 20) for step in range(100)])


def test_a_tracker_that_is_lost_is_not_held_and_both_ends_are_reported(tmp_path):
    rows = states(4) + commands(4) + [(t, "/goal", pose(t, t)) for t in every(30, 3.7, 0.5)]
    [episode] = load(record(tmp_path, rows), robot([GOAL])).episodes
    assert episode.states[:, 3] == pytest.approx(0.5 + np.arange(len(episode)) / 20, abs=0.034)
    assert "first 0.50 s are left out: pose.position.x has not arrived" in episode.notes[0]
    assert "last 0.25 s are left out" in episode.notes[1]


def test_a_goal_that_is_published_once_holds_live_but_only_beside_a_fresh_robot():
    sampler = Sampler(layout_of(robot([GOAL])))
    sampler.hear("goal", pose(0, 0.7), 0)
    sampler.hear("joint_states", joints(9, line(0)), 9)
    assert sampler.problem(9) is None
    assert "stale" in sampler.problem(10)
    for now in (10, 10.1, 10.2):
        sampler.hear("goal", pose(0, 0.7), now)
    sampler.hear("joint_states", joints(11, line(0)), 11)
    assert "/goal is stale" in sampler.problem(11)


def test_a_live_gripper_that_has_not_been_commanded_costs_no_step():
    sampler = Sampler(layout_of(robot(action=[COMMAND, SWITCH])))
    for now in (0, 0.05):
        sampler.hear("joint_states", joints(now, line(now)), now)
        sampler.hear("commands", array(1, 2, 3), now)
        step = sampler.tick(now)
    assert step.action.tolist() == [1, 2, 3, 0]
