"""We command only a robot that follows, that we can see, and that no other node commands."""

import numpy as np
import pytest
from offline import Arm, Base, Bench
from support import ARM, ARRAY, BASE, TWIST, array, layout_of, twist, variant

from otil_ros.control.drive import live_guard
from otil_ros.control.lateness import LatenessWatch
from otil_ros.control.outcome import Outcome
from otil_ros.errors import OtilError
from otil_ros.robot.messages import message_type

LONG = variant(ARM, horizon=30)
HAND = variant(LONG, {"joints": ["shoulder", "gripper"]}, {"joints": ["gripper", "shoulder"]})
FENCED = variant(BASE, {"bounds": {"pose.pose.position.x": [-1, 1]}})


def waving(seconds):
    return [0.5 * np.sin(2 * seconds), 0.3 * np.sin(3 * seconds)]


def creeping(bench):
    """A policy that asks for a small step from the measured position."""
    return lambda seconds: bench.robot.place + 0.06


@pytest.mark.parametrize("noise", [0, 0.003])
@pytest.mark.parametrize("command", [[1, 1], [0, -1], waving, creeping])
def test_an_inactive_controller_is_a_fault_and_teaches_nothing(command, noise):
    bench = Bench(LONG, Arm, command, noise=noise)
    bench.agent.command = creeping(bench) if command is creeping else command
    bench.robot.active = False
    assert bench.arm().until_disarmed() < 1
    assert "does not follow commands" in bench.cycle.why
    [episode] = bench.agent.episodes
    assert (len(episode.steps) > 5, episode.followed) == (True, 0)
    assert np.abs(bench.sent[-1]).max() <= 4 * noise


@pytest.mark.parametrize("seconds", [0.15, 0.4, 2])
@pytest.mark.parametrize("has_worked", [False, True])
def test_after_an_inactive_controller_it_starts_from_where_the_robot_is(seconds, has_worked):
    bench = Bench(LONG, Arm, [2, 0])
    if has_worked:
        bench.arm().run(0.3)
        bench.cycle.disarm("asked to")
        bench.run(0.2)
    bench.robot.active, place = False, bench.robot.place
    bench.arm().run(seconds)
    assert bench.cycle.armed == (seconds < 1)
    bench.cycle.disarm("asked to")
    assert bench.agent.episodes[-1].followed == 0
    bench.run(0.3)
    bench.robot.active = True
    bench.sent.clear()
    bench.arm().run(0.7)
    assert bench.sent[0] == pytest.approx(place, abs=0.0011)
    assert bench.cycle.armed


@pytest.mark.parametrize("fault", ["active", "frozen"])
@pytest.mark.parametrize("command", [[2, 1], waving])
def test_an_arm_that_stops_following_keeps_only_the_steps_before(fault, command):
    bench = Bench(LONG, Arm, command, gain=0.3)
    bench.arm().run(0.4)
    bench.robot.active, bench.frozen = fault != "active", fault == "frozen"
    assert bench.until_disarmed() < 1
    assert bench.agent.episodes[0].followed in (7, 8)


@pytest.mark.parametrize("noise", [0, 0.003])
@pytest.mark.parametrize("command", [waving, [0.06, 0], lambda t: [0.03 * t, 0.1 * (t > 2)]])
def test_a_soft_arm_that_lags_and_sags_is_no_fault(command, noise):
    bench = Bench(LONG, Arm, command, lag=0.1, gain=0.03, sag=0.045, noise=noise)
    bench.run(1)
    bench.arm().run(4)
    assert bench.cycle.doing == "driving"


def test_a_sagging_arm_does_not_sink_at_each_start():
    bench = Bench(LONG, Arm, [0.2, 0.2], gain=0.2, sag=0.07)
    for _ in range(3):
        bench.sent.clear()
        bench.arm().run(1)
        bench.cycle.disarm("asked to")
        bench.run(0.2)
    assert np.array(bench.sent) == pytest.approx(0.2)


@pytest.mark.parametrize("wall", [0, 0.3])
def test_a_grasp_is_no_fault_and_keeps_its_squeeze_through_a_stop(wall):
    bench = Bench(HAND, Arm, [2, 0])
    bench.robot.walls[1, 0] = wall
    for _ in range(2):
        bench.sent.clear()
        bench.arm().run(2)
        assert bench.cycle.doing == "driving"
        bench.cycle.disarm("asked to")
        bench.run(0.2)
    assert np.array(bench.sent)[:, 0] == pytest.approx(wall + 0.2)
    assert all(episode.followed == len(episode.steps) for episode in bench.agent.episodes)


@pytest.mark.parametrize(("command", "walls"), [([2, 0], [0.3, 9]), ([2, 1], [0.2, 0.6])])
def test_a_push_is_no_fault(command, walls):
    bench = Bench(LONG, Arm, command)
    bench.robot.walls[1] = walls
    for _ in range(2):
        bench.arm().run(2.5)
        assert bench.cycle.doing == "driving"
        bench.cycle.disarm("asked to")
        bench.run(0.2)


def test_a_joint_that_goes_neither_way_is_not_pushing():
    bench = Bench(LONG, Arm, lambda seconds: [2 if seconds < 2 else -2, 0])
    bench.arm().run(0.4)
    bench.robot.active = False
    assert 1.6 < bench.until_disarmed() < 2.8


@pytest.mark.parametrize("offset", [None, 0.0, -3.0, 500.0])
def test_any_constant_clock_offset_and_zero_stamps_work(offset):
    bench = Bench(FENCED, Base, [0.5, 0.3], offset=offset)
    bench.arm().until_disarmed()
    assert (bench.agent.episodes[0].outcome, bench.robot.x < 1.03) == (Outcome.FAILURE, True)
    assert bench.stamps.offset == (offset if offset is None else pytest.approx(-offset, abs=1e-6))


def _late_at_once(bench):
    bench.delay = 3.0


def _ever_later(bench):
    while bench.cycle.armed and bench.delay < 3:
        bench.run(0.04)
        bench.delay += 0.02


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (_late_at_once, "jumped"),
        (_ever_later, "later than it did"),
        (lambda bench: setattr(bench, "frozen", True), "does not follow"),
        (lambda bench: setattr(bench, "silent", True), "stale"),
        (lambda bench: setattr(bench.robot, "origin", bench.robot.x), "jumped from 0.4"),
    ],
)
def test_a_base_that_cannot_be_seen_is_stopped_inside_its_bound(fault, cause):
    bench = Bench(FENCED, Base, [0.5, 0])
    bench.arm().run(1)
    fault(bench)
    bench.until_disarmed()
    bench.run(0.5)
    assert cause in bench.cycle.why
    assert (bench.robot.x < 0.8, bench.robot.speeds.any()) == (True, False)
    assert bench.agent.episodes[0].outcome == Outcome.STOPPED


@pytest.mark.parametrize("noise", [0, 0.002])
def test_a_base_whose_state_was_always_late_is_stopped(noise):
    bench = Bench(FENCED, Base, [0.5, 0], noise=noise)
    bench.run(3)
    bench.delay = 3.0
    bench.stamps.forget()
    bench.run(0.1)
    assert bench.arm().until_disarmed() < 1
    assert bench.agent.episodes[0].followed == 0


@pytest.mark.parametrize("command", [[0.5, 0], [0.01, 0], [0, 1], [0.04, 0.1]])
def test_a_base_may_push_crawl_and_turn_past_pi(command):
    bench = Bench(BASE, Base, command, noise=0.002, lag=0.1)
    bench.robot.wall = 0.4
    bench.arm().run(4)
    assert bench.cycle.doing == "driving"


def test_clocks_may_drift_and_a_step_of_one_is_taken_in_time():
    watch = LatenessWatch("odom", None)
    for now in np.arange(0, 2000, 0.5):
        watch.hear(100 + now * (1 - 2e-4), now)
        assert not watch.problem(now)
    problems = []
    for now in np.arange(2000, 2015, 0.5):
        watch.hear(95 + now, now)
        problems.append(bool(watch.problem(now)))
    assert problems == [True] * 21 + [False] * 9


def test_a_stamp_that_never_changes_means_nothing():
    watch = LatenessWatch("odom", None)
    for now in range(5):
        watch.hear(7.0, now)
    assert not watch.problem(4)


def test_another_commander_prevents_arming_and_ends_driving_with_no_tug_of_war():
    bench, theirs = Bench(LONG, Arm, waving), message_type(ARRAY).encode(array(0, 0))
    bench.command(theirs)
    bench.run(0.1)
    with pytest.raises(OtilError, match="another node is sending commands to commands"):
        bench.arm()
    bench.run(1)
    bench.arm().run(0.1)
    bench.command(theirs)
    assert bench.until_disarmed() <= 0.021
    count = len(bench.sent)
    bench.run(0.3)
    assert ("another node" in bench.cycle.why, len(bench.sent), bench.held) == (True, count, [])


def test_a_twin_that_sends_the_same_speed_is_noticed_and_the_base_is_stopped():
    bench = Bench(BASE, Base, [0.5, 0])
    bench.arm().run(1)
    bench.command(message_type(TWIST).encode(twist(0.5)))
    bench.run(0.1)
    assert ("another node" in bench.cycle.why, bench.robot.speeds.any()) == (True, False)


@pytest.mark.parametrize("is_simulated", [False, True])
def test_other_publishers_disarm_and_a_simulations_stop_reaches_no_other_robot(is_simulated):
    bench = Bench(BASE, Base, [0.5, 0])
    bench.is_simulated = is_simulated
    bench.arm().run(0.5)
    bench.publishers += 1
    bench.sent.clear()
    bench.run(0.2)
    assert "publishers of the state have changed" in bench.cycle.why
    assert (np.ravel(bench.sent).tolist(), bench.held) == ([0] * 6 * (not is_simulated), [])


@pytest.mark.parametrize("stall", [0.05, 0.08, 0.13, 0.18])
@pytest.mark.parametrize("after", [0.5, 0.52, 0.54])
def test_a_stall_never_stores_several_ticks_as_one_step(stall, after):
    bench = Bench(variant(BASE, rate=20, horizon=1.5), Base, [0.5, 0])
    bench.arm().run(after)
    bench.stalled = True
    bench.run(stall)
    bench.stalled = False
    bench.until_disarmed()
    [episode] = bench.agent.episodes
    if episode.outcome == Outcome.TIMEOUT:
        assert len(episode.steps) == 30
    else:
        assert (stall, "stale" in bench.cycle.why) == (0.18, True)
    assert max(step.next_state[0] - step.state[0] for step in episode.steps) <= 0.5 * 0.08 + 1e-9


def test_a_limit_that_a_draft_left_blank_prevents_arming():
    with pytest.raises(OtilError, match="fill in its `max_acceleration`"):
        live_guard(layout_of(variant(BASE, action={"max_acceleration": None})))
