"""Each safety rule, on a bridge in its own process."""

import os
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from live import Arm, Base, Learner
from std_srvs.srv import Trigger
from support import ARM, BASE, constant_policy, layout_of, save_robot, save_run, variant

from otil_ros.episodes.episode import Outcome


def test_nothing_is_sent_until_armed_and_arming_needs_a_whole_fresh_state(graph):
    arm = Arm(graph)
    del arm.joints["elbow"]
    bridge = graph.bridge(ARM, [1, 1])
    graph.says("bridge", "elbow.position has not arrived")
    assert graph.call("otil/arm") == (
        False,
        "elbow.position has not arrived on joint_states, which has shoulder",
    )
    arm.joints["elbow"] = 0.0
    graph.says("bridge", "not armed yet")
    arm.silent = True
    graph.says("bridge", "stale")
    accepted, reason = graph.call("otil/arm")
    assert (accepted, "stale" in reason) == (False, True)
    graph.call("otil/disarm")
    assert graph.end(bridge) == 0
    assert arm.commands == []


@pytest.mark.parametrize(
    ("robot", "trained_for", "cause"),
    [
        (ARM, variant(ARM, state={"joints": ["elbow", "shoulder"]}), "another robot"),
        (variant(ARM, action={"max_speed": None}), None, "`max_speed`"),
        (variant(ARM, state={"bounds": {"elbow": [0.1, 1]}}), None, "bounds"),
        (variant(ARM, reset={"service": "home"}), None, "nothing serves the reset"),
    ],
    ids=["policy", "limits", "bounds", "reset"],
)
def test_arming_is_refused_with_the_reason(graph, robot, trained_for, cause):
    arm = Arm(graph)
    graph.bridge(robot, [1, 1], trained_for)
    graph.says("bridge", "disarmed")
    accepted, reason = graph.call("otil/arm")
    graph.pause(0.2)
    assert (accepted, cause in reason, arm.commands) == (False, True, [])


def test_a_state_that_comes_before_the_clock_is_not_driven_on(graph):
    arm = Arm(graph)
    graph.bridge(ARM, [1, 1], use_sim_time=True)
    graph.says("bridge", "nothing has come on /clock")
    assert (graph.call("otil/arm")[0], arm.commands) == (False, [])
    Base(graph)
    graph.insist("otil/arm")
    graph.wait(lambda: arm.commands, "a command")


def test_targets_are_limited_interpolated_stored_as_sent_and_held_at_the_horizon(graph):
    arm, steps = Arm(graph), graph.steps(ARM)
    arm.joints.update(shoulder=0.5, elbow=-0.3)
    graph.bridge(ARM, [-9, 9])
    graph.says("bridge", "disarmed")
    graph.insist("otil/arm")
    graph.says("bridge", "horizon")
    graph.pause(0.2)
    sent = np.array([[-0.3, 0.5], *arm.commands])
    stored = np.array([[-0.3, 0.5], *(step.transition.action for step in steps[:-1])])
    assert (len(stored), steps[-1].outcome) == (41, Outcome.TIMEOUT)
    assert (np.abs(sent) <= [2, 1]).all()
    assert np.abs(np.diff(stored, axis=0)).max() <= 0.05 + 1e-9
    assert np.median(np.abs(np.diff(sent[:, 0]))) == pytest.approx(0.01)
    assert all(action in sent.tolist() for action in stored.tolist())
    assert sent[-1].tolist() == stored[-1].tolist()
    assert sent[-1] == pytest.approx([-2, 1], abs=0.2)


def test_a_blocked_joint_keeps_its_bounded_squeeze_through_a_stop_and_a_new_episode(graph):
    arm = Arm(graph)
    arm.stuck = True
    graph.bridge(ARM, [9, -9])
    graph.says("bridge", "disarmed")
    graph.insist("otil/arm")
    graph.wait(lambda: arm.commands[-20:] == [[0.2, -0.2]] * 20, "the lead to be used up")
    since = len(arm.commands)
    for service in ("otil/disarm", "otil/arm", "otil/disarm"):
        graph.insist(service)
        graph.pause(0.3)
    assert len(arm.commands) > since + 10
    assert {tuple(command) for command in arm.commands[since:]} == {(0.2, -0.2)}


def test_faults_stop_the_robot_and_disarm(graph):
    robot = variant(
        BASE, state={"bounds": {"pose.pose.position.x": [-1, 1]}}, action={"max_acceleration": 2}
    )
    base, steps = Base(graph), graph.steps(robot)
    graph.bridge(robot, [9, 0], use_sim_time=True)
    faults = [
        ("silent", True, "stale", Outcome.STOPPED),
        ("x", float("nan"), "position.x is NaN", Outcome.STOPPED),
        ("time", 5000.0, "clock jumped", Outcome.STOPPED),
        ("time", 10.0, "clock jumped", Outcome.STOPPED),
        ("paused", True, "clock has stopped", Outcome.STOPPED),
        ("x", 1.5, "a bound was reached", Outcome.FAILURE),
    ]
    for name, value, cause, outcome in faults:
        base.drive()
        setattr(base, name, value)
        base.assert_stopped()
        base.x, base.silent, base.paused = 0.0, False, False
        graph.says("bridge", "disarmed")
        assert cause in graph.diagnostics["bridge"]["message"]
        assert (base.speeds[-1], steps[-1].outcome) == (0, outcome)
    for service, outcome in [
        ("success", Outcome.SUCCESS),
        ("failure", Outcome.FAILURE),
        ("disarm", Outcome.STOPPED),
    ]:
        base.drive()
        graph.insist(f"otil/{service}")
        base.assert_stopped()
        assert steps[-1].outcome == outcome
    assert set(base.speeds) == {0, 0.2, 0.4, 0.5}


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_stops_the_robot_and_leaves_no_process(graph, name):
    base = Base(graph)
    bridge = graph.bridge(BASE, [9, 0])
    base.drive()
    assert graph.end(bridge, getattr(signal, name)) == (-9 if name == "SIGKILL" else 0)
    base.assert_stopped()
    assert ("died or froze" in bridge.log.read_text()) == (name == "SIGKILL")
    graph.wait(lambda: not watchdogs(graph), "the watchdog to end", 10)


def watchdogs(graph):
    found = subprocess.run(
        ["pgrep", "-f", f"nodes.watchdog {graph.namespace} "], capture_output=True
    )
    return [int(number) for number in found.stdout.split()]


def test_a_frozen_bridge_is_stopped_for_and_does_not_carry_on(graph):
    base = Base(graph)
    bridge = graph.bridge(variant(BASE, state={"max_age": 30}), [9, 0])
    base.drive()
    bridge.popen.send_signal(signal.SIGSTOP)
    try:
        base.assert_stopped()
    finally:
        count = len(base.speeds)
        bridge.popen.send_signal(signal.SIGCONT)
    graph.says("bridge", "disarmed: the process stalled")
    assert not any(base.speeds[count:])


def test_nothing_drives_without_the_watchdog(graph):
    base = Base(graph)
    bridge = graph.bridge(BASE, [9, 0])
    base.drive()
    [child] = subprocess.check_output(["pgrep", "-P", str(bridge.popen.pid)]).split()
    os.kill(int(child), signal.SIGKILL)
    base.assert_stopped()
    assert "watchdog process has ended" in graph.call("otil/arm")[1]


def test_publishers_that_disagree_prevent_arming_and_ones_that_share_do_not(graph):
    first, second = Arm(graph), Arm(graph)
    first.joints, second.joints = {"shoulder": 0.0}, {"elbow": 0.7}
    graph.bridge(ARM, [0.7, 0])
    graph.says("bridge", "not armed yet")
    graph.pause(1)
    graph.says("bridge", "not armed yet")
    first.joints["elbow"] = 0.1
    graph.says("bridge", "disagree")
    accepted, reason = graph.call("otil/arm")
    assert (accepted, first.commands) == (False, [])
    assert reason.endswith("(probe, probe) disagree: elbow.position is both 0.1 and 0.7")


FAULTY_BRIDGE = """
from otil_ros.nodes import bridge

class Faulty(bridge.BridgeNode):
    def _decide(self, now):
        return super()._decide(now) if self.index < 3 else 1 / 0

bridge.run(Faulty)
"""


def test_an_exception_stops_the_robot(graph, tmp_path):
    base = Base(graph)
    script = tmp_path / "faulty.py"
    script.write_text(FAULTY_BRIDGE)
    settings = [
        f"robot:={save_robot(tmp_path, BASE)}",
        f"policy:={save_run(tmp_path / 'run', BASE, [9, 0])}",
    ]
    arguments = [
        "--ros-args",
        "-r",
        f"__ns:={graph.namespace}",
        "-p",
        settings[0],
        "-p",
        settings[1],
    ]
    with subprocess.Popen([sys.executable, script, *arguments], stderr=subprocess.PIPE) as bridge:
        try:
            base.drive()
            base.assert_stopped()
            assert b"ZeroDivisionError" in bridge.communicate(timeout=30)[1]
        finally:
            bridge.kill()


def test_the_tick_waits_for_no_learner_and_bad_weights_never_drive(graph):
    robot = variant(BASE, horizon=1.5, reset={"service": "home", "settle": 0})
    base, steps, resets = Base(graph), graph.steps(robot), []

    def home(request, response):
        resets.append(base.speeds[-1:])
        response.success = True
        return response

    graph.node.create_service(Trigger, "home", home)
    good = constant_policy(layout_of(robot), [9, 0])
    bad = replace(good, layers=[(np.full((4, 2), np.nan), np.zeros(2))])
    learner = Learner(graph, good)
    graph.start("bridge", robot)
    base.drive()
    graph.wait(lambda: steps and (steps[-1].episode, steps[-1].index) > (2, 0), "a second episode")
    learner.send(bad)
    graph.says("bridge", "disarmed: the policy cannot be used")
    assert [step.index for step in steps if step.outcome] == [15, 15]
    assert (resets, set(base.speeds)) == ([[], [0], [0]], {0, 0.5})


def test_a_simulated_robot_leaves_a_domain_that_reaches_the_network(graph, monkeypatch):
    ours = os.environ["ROS_DOMAIN_ID"]
    monkeypatch.setenv("ROS_STATIC_PEERS", "127.0.0.1")
    sim = graph.start("sim", "dock")
    graph.wait(lambda: "on localhost, ROS_DOMAIN_ID=" in sim.log.read_text(), "the simulator")
    assert f"ROS_DOMAIN_ID={ours}" not in sim.log.read_text()
    assert graph.node.count_publishers("odom") == 0


def test_a_simulated_robot_will_not_share_topics_with_another(graph):
    Base(graph)
    sim = graph.start("sim", "dock")
    assert graph.end(sim, None) == 1
    assert f"another node publishes {graph.namespace}/odom" in sim.log.read_text()
