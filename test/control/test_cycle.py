"""Arming and the episode cycle, with no ROS."""

from contextlib import suppress

import numpy as np
import pytest
from offline import Arm, Base, Bench
from support import ARM, ARRAY, BASE, array, twist, variant

from otil_ros.control.cycle import STANDING, Phase
from otil_ros.control.outcome import Outcome
from otil_ros.errors import OtilError
from otil_ros.robot.messages import message_type

WHOLE = {"home": [-0.2, 0.1], "service": "tidy", "operator": True, "settle": 0.1}


def reaches(bench, phase):
    bench.run(5, lambda: bench.cycle.phase is phase)
    return bench.cycle.phase is phase


def test_the_robot_goes_home_slowly_then_the_service_then_the_operator():
    bench = Bench(variant(ARM, horizon=0.5, reset=WHOLE), Arm, [9, 9])
    bench.agent.goes_on, bench.service.answer = True, None
    with pytest.raises(OtilError, match="not waiting"):
        bench.cycle.ready()
    assert reaches(bench.arm(), Phase.CALLING)
    path = np.array([[0, 0], [0, 0], *bench.sent])
    assert path[-1] == pytest.approx([-0.2, 0.1])
    assert (np.abs(path) <= np.array([0.2, 0.1]) + 1e-3).all()
    assert np.abs(np.diff(path, axis=0)).max() <= 0.55 / 100
    assert np.abs(np.diff(path, 2, axis=0)).max() <= 10 / 100**2 + 1e-12
    assert path[:, 0] == pytest.approx(-2 * path[:, 1], abs=0.015)
    bench.service.answer = True
    for _ in range(2):
        assert reaches(bench, Phase.OPERATOR)
        count = len(bench.sent)
        bench.run(STANDING + 1)
        assert len(bench.sent) == count
        bench.cycle.ready()
        assert reaches(bench, Phase.RUNNING)
    assert reaches(bench, Phase.OPERATOR)
    assert bench.service.calls == 3
    for episode in bench.agent.episodes:  # None of the way home is in them.
        assert (len(episode.steps), episode.outcome) == (10, Outcome.TIMEOUT)
        assert episode.steps[0].state == pytest.approx([0.1, -0.2])


def test_a_blocked_way_home_is_given_up():
    bench = Bench(variant(ARM, reset={"home": [1, 0], "timeout": 2}), Arm, [0, 0])
    bench.robot.walls[1] = 0.1
    bench.arm().until_disarmed()
    assert bench.cycle.why == "the reset did not finish in time: it was moving home"
    assert np.max(bench.sent) == pytest.approx(0.3)


@pytest.mark.parametrize(("home", "doing"), [(0, "driving"), (0.5, "on the way home")])
def test_the_way_home_may_start_past_a_bound_but_not_go_further(home, doing):
    robot = variant(ARM, {"bounds": {"elbow": [-1, 0.2]}}, reset={"home": [home, 0]})
    bench = Bench(robot, Arm, [0, 0])
    bench.robot.target[0] = 0.25
    bench.run(0.1)
    bench.arm().run(2)
    assert doing in bench.cycle.doing


@pytest.mark.parametrize("waits_for", ["learner", "program", "step"])
def test_it_never_stands_armed_for_long(waits_for):
    bench = Bench(variant(ARM, reset={"home": [0.1, 0], "settle": 0}), Arm, [0, 0])
    bench.agent.waits = waits_for == "learner"
    bench.cycle.arm()
    if waits_for != "program":
        bench.cycle.next_episode()
    if waits_for == "step":
        assert reaches(bench, Phase.RUNNING)
        bench.cycle.pause()
    assert bench.until_disarmed(10) == pytest.approx(STANDING, abs=0.05)
    bench.agent.waits, count = False, len(bench.sent)
    bench.cycle.next_episode()
    bench.cycle.resume()
    bench.run(1)
    assert (bench.cycle.armed, len(bench.sent)) == (False, count)


def test_the_episode_waits_for_the_operators_own_commands_to_end():
    bench = Bench(variant(ARM, reset={"operator": True}), Arm, [0, 0])
    assert reaches(bench.arm(), Phase.OPERATOR)
    bench.command(message_type(ARRAY).encode(array(0.1, 0.1)))
    bench.run(0.05)
    bench.cycle.ready()
    assert 0.9 < bench.run(3, lambda: bench.cycle.in_episode) < 1.1


def test_a_policy_keeps_to_its_own_limits_and_the_way_home_to_the_files():
    wide = variant(ARM, action={"high": [9, 9], "max_speed": 5}, reset={"home": [0, 0], "pace": 1})
    bench = Bench(wide, Arm, [9, 9])
    bench.agent.trained, bench.agent.goes_on = ARM, True
    assert reaches(bench.arm(), Phase.RUNNING)
    assert reaches(bench, Phase.HOMING)
    assert np.diff(bench.sent, axis=0).max() == pytest.approx(0.01)
    assert np.max(bench.sent, axis=0)[1] == pytest.approx(1)
    assert bench.run(3, lambda: bench.cycle.phase is Phase.SETTLING) < 1.2


def test_a_takeover_cuts_the_plan_and_has_no_jump():
    bench = Bench(variant(BASE, takeover={"topic": "teleop"}), Base, [9, 0])
    bench.arm().run(0.5)
    assert bench.agent.cuts == 0
    for _ in range(10):
        bench.cycle.takeover.hear(0, twist(-9), bench.time)
        bench.run(0.1)
    assert (bench.cycle.doing, bench.robot.speeds[0]) == ("taken over", -0.5)
    bench.run(1.2)
    assert (bench.cycle.doing, bench.robot.speeds[0], bench.agent.cuts > 9) == (
        "driving",
        0.5,
        True,
    )
    assert np.abs(np.diff(bench.sent, axis=0)).max() <= 2 / 100 + 1e-12


def test_a_policys_error_or_nan_disarms():
    def broken(seconds):
        if seconds > 0.3:
            raise OtilError("the policy has died")
        return [0.5, 0]

    for command, cause in [(broken, "died"), ([np.nan, 0], "NaN")]:
        bench = Bench(BASE, Base, command)
        bench.arm().run(0.6)
        assert (cause in bench.cycle.why, bench.robot.speeds.any()) == (True, False)


def _events(bench, rng):
    cycle = bench.cycle

    def flip(thing, name, usual):
        return lambda: setattr(thing, name, usual if rng.random() < 0.7 else not usual)

    return {
        "arm": bench.arm,
        "ready": cycle.ready,
        "disarm": lambda: cycle.disarm("asked to"),
        "judge": lambda: cycle.judge(Outcome(rng.choice([Outcome.SUCCESS, Outcome.FAILURE]))),
        "reset": cycle.next_episode,
        "pause": cycle.pause,
        "resume": cycle.resume,
        "silence": flip(bench, "silent", False),
        "controller": flip(bench.robot, "active", True),
        "learner": flip(bench.agent, "waits", False),
        "service": lambda: bench.service and flip(bench.service, "answer", True)(),
        "driver": lambda: setattr(bench, "publishers", bench.publishers + 1),
        "rival": lambda: bench.command(message_type(ARRAY).encode(array(*bench.robot.place))),
    }


@pytest.mark.parametrize("seed", range(9))
def test_no_sequence_of_events_breaks_a_rule(seed):
    rng = np.random.default_rng(seed)
    reset = [{}, {"reset": WHOLE}, {"reset": {"home": [0, 0], "settle": 0}}][seed % 3]
    bench = Bench(variant(ARM, horizon=0.4, **reset), Arm, lambda _: rng.uniform(-3, 3, 2))
    bench.agent.goes_on, cycle = bool(reset), bench.cycle
    events = _events(bench, rng)
    for name in rng.choice([*events, *["arm", "ready", "resume"] * 4], 70):
        was_armed, was = cycle.armed, cycle.phase
        with suppress(OtilError):
            events[name]()
        assert cycle.armed <= (was_armed or name == "arm")
        for _ in range(rng.integers(1, 35)):
            was_armed, is_waiting = cycle.armed, cycle.phase is Phase.OPERATOR
            was_silent, count = cycle.drive.silent, len(bench.sent)
            bench.run(0.01)
            assert cycle.armed <= was_armed
            assert cycle.drive.driving <= (cycle.phase in (Phase.HOMING, Phase.RUNNING))
            assert cycle.drive.driving >= (cycle.phase is Phase.RUNNING)
            assert cycle.drive.silent <= (not bench.held)
            assert not is_waiting or cycle.phase in (Phase.OPERATOR, Phase.DISARMED)
            if was_silent and not cycle.drive.driving:
                assert len(bench.sent) == count
            elif was_silent and len(bench.sent) > count:  # The first command is no jump.
                assert np.abs(bench.sent[count] - bench.robot.target).max() <= 0.21
        assert name != "driver" or not (was_armed and cycle.drive.driving), was
    cycle.disarm("the end")
    assert len(bench.agent.episodes) == cycle.episode
    for episode in bench.agent.episodes:
        assert episode.outcome
        assert episode.followed <= len(episode.steps) <= 8
        assert (len(episode.steps) == 8) >= (episode.outcome == Outcome.TIMEOUT)
    assert (np.abs(bench.sent) <= [2, 1]).all()
