"""The safety rules on a bridge in its own process. test/control has their cases, with no ROS."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from live import Arm, Base, Learner
from standins import DRIVERS
from support import ARM, BASE, constant_policy, layout_of, save_robot, save_run, variant

from otil_ros.episodes.episode import Outcome
from otil_ros.robot.file import load_robot
from otil_ros.runs.run import Run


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
        (variant(ARM, action={"topic": "elsewhere"}), None, "nothing obeys"),
        (variant(ARM, reset={"service": "home"}), None, "nothing serves the reset"),
    ],
    ids=["policy", "limits", "controller", "reset"],
)
def test_arming_is_refused_with_the_reason(graph, robot, trained_for, cause):
    arm = Arm(graph)
    graph.bridge(robot, [1, 1], trained_for)
    graph.says("bridge", "disarmed")
    graph.refuses(cause)
    graph.pause(0.2)
    assert arm.commands == []


def test_a_policy_of_demos_in_degrees_is_refused(graph):
    arm, policy = Arm(graph), constant_policy(layout_of(ARM), [0, 0])
    units = replace(policy.units, mean=np.array([40.0, -25]), anchors=layout_of(ARM).anchor_matrix)
    Run.create(graph.folder / "run", {"robot": ARM}).save(replace(policy, units=units), 0)
    graph.start("bridge", ARM, policy=graph.folder / "run")
    graph.says("bridge", "disarmed")
    graph.refuses("such as degrees")
    assert arm.commands == []


def test_targets_keep_to_the_tighter_limits_are_stored_as_sent_and_held_at_the_horizon(graph):
    arm, steps = Arm(graph), graph.steps(ARM)
    arm.joints.update(shoulder=0.5, elbow=-0.3)
    graph.bridge(variant(ARM, action={"low": -20, "high": 20, "max_speed": 10}), [-9, 9], ARM)
    graph.insist("otil/arm")
    graph.says("bridge", "horizon")
    graph.pause(0.2)
    sent = np.array([[-0.3, 0.5], *arm.commands])
    stored = np.array([step.transition.action for step in steps[:-1]])
    assert (len(stored), steps[-1].outcome) == (40, Outcome.TIMEOUT)
    assert (np.abs(sent) <= [2, 1]).all()
    assert np.abs(np.diff(sent, axis=0)).max() <= 0.05 + 1e-9
    assert np.median(np.abs(np.diff(sent[:, 0]))) == pytest.approx(0.01)
    assert all(action in sent.tolist() for action in stored.tolist())
    assert sent[-1].tolist() == stored[-1].tolist()
    assert sent[-1] == pytest.approx([-2, 1], abs=0.2)


def test_an_inactive_controller_is_a_fault_that_teaches_nothing_and_leaves_no_jump(graph):
    driver, robot = DRIVERS["ur5e"](graph), load_robot("ur5e").model_dump(exclude_none=True)
    robot |= {"reset": None, "command_rate": 100}
    learner = Learner(graph, constant_policy(layout_of(robot), np.add(driver.start, 0.5)))
    driver.active = False
    graph.start("bridge", robot)
    graph.insist("otil/arm")
    graph.says("bridge", "disarmed: the robot does not follow")
    assert int(graph.diagnostics["bridge"]["step"]) < 10
    driver.active = True
    graph.insist("otil/arm")
    graph.pause(0.8)
    assert driver.commands[0] == pytest.approx(driver.start, abs=0.002)
    assert learner.episodes == []
    graph.insist("otil/disarm")
    graph.wait(lambda: learner.episodes, "the episode in which it followed")


def test_faults_stop_the_robot_and_disarm(graph):
    robot = variant(BASE, {"bounds": {"pose.pose.position.x": [-1, 1]}}, {"max_acceleration": 5})
    base, steps = Base(graph), graph.steps(robot)
    base.lacks_clock = True
    graph.bridge(robot, [9, 0], use_sim_time=True)
    graph.says("bridge", "nothing has come on /clock")
    assert not graph.call("otil/arm")[0]
    base.lacks_clock = False
    faults = [
        ("silent", True, "stale"),
        ("x", float("nan"), "position.x is NaN"),
        ("x", 0.0, "jumped from"),
        ("frozen", True, "does not follow"),
        ("behind", 103.0, "later than it did"),
        ("time", 5000.0, "clock jumped"),
        ("time", 500.0, "clock jumped"),
        ("paused", True, "clock has stopped"),
    ]
    for name, value, cause in faults:
        base.x, base.behind = 0.3, 100.0
        base.silent = base.paused = base.frozen = False
        graph.pause(0.1)
        base.drive()
        graph.pause(0.15)
        setattr(base, name, value)
        base.assert_stopped()
        graph.says("bridge", cause)
        assert (graph.diagnostics["bridge"]["armed"], steps[-1].outcome) == (
            "False",
            Outcome.STOPPED,
        )
    base.paused = False
    for service, outcome in [
        ("success", Outcome.SUCCESS),
        ("disarm", Outcome.STOPPED),
        ("", Outcome.FAILURE),
    ]:
        base.x = 0.6
        graph.pause(0.1)
        base.drive()
        graph.pause(0.15)
        if service:
            graph.insist(f"otil/{service}")
        base.assert_stopped()
        assert steps[-1].outcome == outcome
    graph.says("bridge", "a bound was reached")


def test_two_bridges_never_drive_together_and_an_idle_publisher_is_fine(graph):
    arm, robot = Arm(graph), variant(ARM, horizon=30)
    graph.bridge(robot, [2, 0])
    run = save_run(graph.folder / "other", robot, [-2, 0])
    graph.start("bridge", robot, "-r", "__node:=other", "-r", "otil/arm:=arm_other", policy=run)
    graph.says("other", "not armed yet")
    graph.insist("otil/arm")
    graph.pause(0.3)
    assert graph.call("arm_other") == (False, "another node is sending commands to commands")
    graph.says("bridge", "driving")
    assert (np.diff(arm.commands, axis=0) >= 0).all()
    arm.teleoperate(lambda seconds: (0.5, 0.5))
    graph.says("bridge", "disarmed: another node")
    arm.commands.clear()
    graph.pause(0.2)
    assert {tuple(command) for command in arm.commands} == {(0.5, 0.5)}


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_stops_the_robot_and_leaves_no_process(graph, name):
    base = Base(graph)
    bridge = graph.bridge(BASE, [9, 0])
    base.drive()
    watchdog = watchdog_of(bridge)
    for pid in (bridge.popen.pid, watchdog):  # A lock in there can outlive a killed process.
        assert "/dev/shm/fast" not in Path(f"/proc/{pid}/maps").read_text()
    assert graph.end(bridge, getattr(signal, name)) == (-9 if name == "SIGKILL" else 0)
    base.assert_stopped()
    assert ("died or froze" in bridge.log.read_text()) == (name == "SIGKILL")
    graph.wait(lambda: not is_running(watchdog), "the watchdog to end", 10)


def watchdog_of(bridge):
    [child] = Path(f"/proc/{bridge.popen.pid}/task/{bridge.popen.pid}/children").read_text().split()
    return int(child)


def is_running(pid):
    with suppress(OSError):
        return "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    return False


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
    for number, cause in [(signal.SIGSTOP, "is silent"), (signal.SIGKILL, "process has ended")]:
        base.drive()
        os.kill(watchdog := watchdog_of(bridge), number)
        try:
            base.assert_stopped()
            assert f"watchdog {cause}" in graph.call("otil/arm")[1]
        finally:
            if number == signal.SIGSTOP:
                os.kill(watchdog, signal.SIGCONT)


def test_publishers_that_disagree_prevent_arming_and_ones_that_share_do_not(graph):
    first, second = Arm(graph), Arm(graph)
    first.joints, second.joints = {"shoulder": 0.0}, {"elbow": 0.7}
    graph.bridge(ARM, [0.7, 0])
    graph.says("bridge", "not armed yet")
    graph.pause(0.5)
    graph.says("bridge", "not armed yet")
    first.joints["elbow"] = 0.1
    graph.says("bridge", "disagree")
    accepted, reason = graph.call("otil/arm")
    assert (accepted, first.commands) == (False, [])
    assert reason.endswith("(probe, probe) disagree: elbow.position is both 0.1 and 0.7")


FAULTY_BRIDGE = """
from otil_ros.nodes import bridge

class Faulty(bridge.BridgeNode):
    def act(self, state):
        return super().act(state) if self.cycle.index < 6 else 1 / 0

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


def test_a_simulated_robot_leaves_a_domain_that_reaches_the_network(graph, monkeypatch):
    ours = os.environ["ROS_DOMAIN_ID"]
    monkeypatch.setenv("ROS_STATIC_PEERS", "127.0.0.1")
    sim = graph.start("sim", "dock")
    graph.wait(lambda: "on localhost, ROS_DOMAIN_ID=" in sim.log.read_text(), "the simulator")
    assert f"ROS_DOMAIN_ID={ours}" not in sim.log.read_text()
    assert graph.node.count_publishers("odom") == 0


def test_a_simulations_bridge_never_commands_another_robot(graph):
    robot = load_robot("dock").model_dump(exclude_none=True) | {"reset": None}
    sim = graph.start("sim", "dock")
    graph.bridge(robot, [0.1, 0])
    graph.insist("otil/arm")
    graph.says("bridge", "driving")
    base = Base(graph)
    assert graph.end(sim, None) == 1
    assert f"another node publishes {graph.namespace}/odom" in sim.log.read_text()
    graph.says("bridge", "disarmed")
    assert len(base.speeds) <= 2  # Those that were sent before DDS had told of its publisher.
    base.speeds.clear()
    accepted, reason = graph.call("otil/arm")
    assert (accepted, reason.endswith("odom is published by probe"), base.speeds) == (
        False,
        True,
        [],
    )


def test_a_bridge_that_is_started_for_a_simulation_needs_one(graph):
    base = Base(graph)
    graph.bridge(BASE, [9, 0], sim=True)
    graph.says("bridge", "not armed yet")
    graph.refuses("only a simulation")
    assert base.speeds == []
