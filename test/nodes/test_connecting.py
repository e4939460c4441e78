"""Presets, `otil check`, `otil init --live` and `otil teleop`, on stand-ins for real drivers."""

import numpy as np
import pytest
import rclpy
import yaml
from live import Arm, Base
from rclpy.executors import SingleThreadedExecutor
from standins import DRIVERS, UR
from std_msgs.msg import Float64MultiArray
from support import ARM, BASE, layout_of, save_robot, variant
from terminal import teleop

from otil_ros.demos.load import load_demos
from otil_ros.robot.file import load_robot


@pytest.mark.parametrize("name", DRIVERS)
def test_a_preset_drives_its_stand_in(graph, name):
    driver, robot = DRIVERS[name](graph), load_robot(name)
    is_arm = hasattr(driver, "start")
    command = (
        np.add(driver.start, np.linspace(0.01, 0.06, len(driver.start))) if is_arm else [0.1, -0.5]
    )
    graph.bridge(name, command, trained_for=robot.model_dump(exclude_none=True))
    graph.insist("otil/arm")
    graph.insist("otil/ready")
    graph.wait(
        lambda: driver.commands[-1:] == [pytest.approx(command)], "the command to be reached", 10
    )
    graph.insist("otil/disarm")
    graph.pause(0.2)
    assert driver.commands[-1] == pytest.approx(command if is_arm else [0, 0])
    if is_arm:
        assert np.abs(np.subtract(driver.commands, driver.start)).max() <= 0.06 + 1e-9


def test_check_passes_a_robot_that_fits(graph):
    driver = DRIVERS["so101"](graph)
    driver.behind = 7.0
    status, found = graph.otil("check", "--robot", "so101", "--seconds", 1)
    state, command = found["topics"]
    assert (status, found["problems"], driver.commands) == (0, [], [])
    assert (state["joints"], command["nodes"]) == (driver.published, ["probe"])
    assert state["rate"] > 0 <= state["age"]
    assert state["offset"] == pytest.approx(7, abs=0.2)


def test_check_says_what_to_change(graph, tmp_path):
    Arm(graph), Base(graph)
    robot = variant(
        ARM, {"joints": ["shoulder", "elbow", "wrist"]}, {"topic": "command", "max_speed": None}
    )
    robot["state"].append({**BASE["state"][0], "topic": "odometry"})
    stamped = {
        "type": "geometry_msgs/TwistStamped",
        "fields": ["twist.linear.x", "twist.angular.z"],
    }
    robot["action"].append(BASE["action"][0] | stamped)
    status, found = graph.otil("check", "--robot", save_robot(tmp_path, robot), "--seconds", 0.3)
    causes = [
        "wrist.position has not arrived on joint_states, which has shoulder, elbow: fix the name",
        f"the graph has {graph.namespace}/odom: start the driver, or fix `topic`",
        f"nothing obeys it; the graph has {graph.namespace}/commands",
        "is geometry_msgs/msg/Twist, and the robot file says geometry_msgs/msg/TwistStamped: fix",
        "must give `max_speed`",
    ]
    assert status == 1
    for cause, problem in zip(causes, found["problems"], strict=True):
        assert cause in problem


def test_a_live_draft_has_the_controllers_order_and_cannot_be_armed(graph, tmp_path):
    driver = DRIVERS["ur5e"](graph)
    controller = rclpy.create_node("forward_position_controller", namespace=graph.namespace)
    controller.declare_parameter("joints", UR)
    controller.create_subscription(Float64MultiArray, "~/commands", lambda message: None, 1)
    executor = SingleThreadedExecutor()
    executor.add_node(controller)
    graph.node.create_timer(0.02, lambda: executor.spin_once(0))
    try:
        text = graph.otil("init", "--live", "--seconds", 1)[1]["robot_file"]
    finally:
        controller.destroy_node()
    draft = yaml.safe_load(text)
    assert (draft["state"][0]["joints"], draft["action"][0]["joints"]) == (driver.published, UR)
    graph.bridge(draft, driver.start)
    graph.refuses("`low` and `high`")
    assert driver.commands == []


def test_a_live_draft_finds_a_base_that_is_not_being_driven(graph):
    DRIVERS["turtlebot4"](graph)
    draft = yaml.safe_load(graph.otil("init", "--live", "--seconds", 0.7)[1]["robot_file"])
    assert layout_of(draft).action_names[0].endswith("/cmd_vel:twist.linear.x")


def test_teleop_stops_when_the_keys_do_and_at_a_bound(graph):
    base = Base(graph)
    with teleop(graph, variant(BASE, {"bounds": {"pose.pose.position.x": [-1, 1]}})) as (
        hold,
        shows,
    ):
        assert base.speeds == []
        hold("\x1b[A", 0.4)
        assert base.speeds[-1] == 0.25
        base.assert_stopped()
        hold("+")
        hold("q", 0.3)
        assert base.speeds[-1] == 0.375
        base.x = 1.1
        hold("q", 0.4)
        assert base.speeds[-1] == 0
        shows("a bound was reached")
        base.assert_stopped()
        hold("a", 0.3)
        assert base.speeds[-1] == -0.375
    assert base.speeds[-1] == 0


def test_teleop_records_keeps_discards_and_restores(graph, tmp_path):
    arm, out = Arm(graph), tmp_path / "demos"
    with teleop(graph, ARM, "--out", out) as (hold, shows):
        graph.says("recorder", "ready")
        for move, joint, verdict, answer in [
            ("q", "elbow", "2", "saved"),
            ("s", "shoulder", "3", "moved to"),
        ]:
            hold("1")
            shows("recording")
            for _ in range(30):
                if abs(arm.joints[joint]) < 0.25:
                    hold(move, 0.1)
            graph.pause(0.3)
            hold(verdict)
            shows(answer)
        [kept] = load_demos([out], layout_of(ARM).robot).episodes
        hold("4")
        shows("restored")
    assert (kept.next_states[-1, 0], kept.next_states[-1, 1] > 0.2) == (0, True)
    assert arm.joints["shoulder"] < -0.2
    assert len(load_demos([out], layout_of(ARM).robot).episodes) == 2
