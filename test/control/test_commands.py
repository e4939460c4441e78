"""The guard on Cartesian commands, grippers' goals, and entries that share a topic."""

from itertools import pairwise

import numpy as np
import pytest
from robots import CARTESIAN, HANDED, parts
from support import ARM, BASE, JOINT_STATE, layout_of, variant

from otil_ros.control.goals import LONGEST_GOAL, GoalQueue
from otil_ros.control.guard import Guard


def begun(robot, readings, in_force):
    guard = Guard(layout_of(robot))
    guard.begin(np.array(readings, float), np.array(in_force, float))
    return guard


def step(guard, asked, readings):
    """The step's messages, as they arrive."""
    guard.aim(np.array(asked, float), np.array(readings, float))
    return [
        channel.signal.kind.decode(channel.signal.kind.encode(message))
        for substep in range(guard.substeps)
        for channel, message in guard.send(substep, 0)
    ]


@pytest.mark.parametrize("seed", range(3))
def test_a_pose_keeps_to_its_linear_and_angular_speed_in_any_direction(seed):
    guard, rng, poses = begun(CARTESIAN, np.zeros(9), np.zeros(6)), np.random.default_rng(seed), []
    for asked in rng.uniform(-2, 2, (5, 6)).repeat(4, axis=0):
        poses += map(parts, step(guard, asked, np.r_[0, 0, 0, guard.last]))
    pairs = list(pairwise(poses))
    linear = max(np.linalg.norm(a[0] - b[0]) for a, b in pairs) * 100
    angular = max((a[1] * b[1].inv()).magnitude() for a, b in pairs) * 100
    assert 0.09 < linear <= 0.1 + 1e-9
    assert 0.45 < angular <= 0.5 + 1e-9


def test_a_twist_keeps_to_its_speeds_and_its_direction():
    keys = {"fields": ["linear", "angular"], "low": None, "high": None}
    robot = variant(BASE, action=keys | {"max_linear_speed": 0.1, "max_angular_speed": 0.5})
    guard, rng, twists = begun(robot, np.zeros(3), np.zeros(6)), np.random.default_rng(0), []
    for asked in [*rng.uniform(-1, 1, (30, 6)), *[[0.09, 0.09, 0, 0, 0.1, 0.2]] * 6]:
        twists += step(guard, asked, np.zeros(3))
    assert max(np.linalg.norm([t.linear.x, t.linear.y, t.linear.z]) for t in twists) <= 0.1 + 1e-9
    assert (
        max(np.linalg.norm([t.angular.x, t.angular.y, t.angular.z]) for t in twists) <= 0.5 + 1e-9
    )
    assert guard.last == pytest.approx([0.1 / 2**0.5, 0.1 / 2**0.5, 0, 0, 0.1, 0.2])


def goals(guard, commands, finger=0.0):
    sent = []
    for asked in commands:
        step(guard, [0, 0, asked], [0, 0, finger])
        sent.append(guard.last[2])
    return sent


def test_a_wavering_command_makes_few_goals_and_a_goal_is_not_ramped():
    guard, rng = begun(HANDED, [0, 0, 0], [0, 0, 0]), np.random.default_rng(0)
    sent = goals(guard, np.repeat([0.0, 0.75, 0.0], 30) + rng.uniform(-0.03, 0.03, 90))
    assert np.flatnonzero(np.diff(sent)).tolist() == [29, 59]
    assert sent[30] > 0.7
    changes = np.flatnonzero(np.diff(goals(guard, rng.uniform(0, 0.8, 100))))
    assert np.diff(changes).min() >= 0.3 * 20
    assert goals(guard, [0.4] * 10 + [0.41] * 10)[-1] == 0.41


def test_a_stop_and_a_new_start_keep_the_grip():
    guard, holding = begun(HANDED, [0, 0, 0], [0, 0, 0]), np.array([0, 0, 0.3])
    goals(guard, [0.8] * 10, finger=0.3)
    guard.let_go(holding, np.ones(3, bool))
    assert guard.stop(0)[1][1].position.tolist() == [0.8]
    guard.begin(holding, guard.last)
    assert goals(guard, [0.78], finger=0.3) == [0.8]


def test_goals_go_one_at_a_time_and_none_for_what_was_taken_over():
    queue = GoalQueue()
    queue.begin(0.3)
    assert [queue.due(goal, 0) for goal in (0.3, 0.8, 0.8, 0.5, 0.0)] == [0, 1, 0, 0, 0]
    queue.ended()
    assert [queue.due(goal, 1) for goal in (0.0, 0.8)] == [1, 0]
    queue.begin(0.8)  # It was stopped with that one waiting.
    assert queue.due(0.8, 1 + LONGEST_GOAL)
    queue.failed()
    assert queue.due(0.8, 1 + LONGEST_GOAL)


def test_positions_and_velocities_share_one_joint_state():
    arm = ARM["action"][0] | {"type": JOINT_STATE}
    wheel = {"topic": "commands", "type": JOINT_STATE, "joints": ["wheel"], "mode": "velocity"}
    robot = ARM | {"action": [arm, wheel | {"low": -1, "high": 1, "max_acceleration": 100}]}
    guard = begun(robot, [0.5, 1], [1, 0.5, 0])
    for message in step(guard, [1, 0.5, 0.7], [0.5, 1])[-2:]:
        assert message.name == ["elbow", "shoulder", "wheel"]
        np.testing.assert_equal(message.position, [1, 0.5, np.nan])
        np.testing.assert_equal(message.velocity, [np.nan, np.nan, 0.7])
    assert [c.signal.read(message)[1].tolist() for c in guard.layout.action] == [[1, 0.5], [0.7]]
    assert [stop.velocity[2] for _, stop in guard.stop(0)] == [0, 0]
