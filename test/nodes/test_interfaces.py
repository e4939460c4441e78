"""Grippers, frames, gamepads and leader arms, on stand-ins that speak the real interfaces."""

import signal

import numpy as np
import pytest
import yaml
from interfaces import Broadcaster, GripperServer
from live import Arm, Base
from rclpy.action import ActionClient
from robots import GRIPPER, HANDED
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState, Joy
from support import ARM, BASE, layout_of, save_robot
from terminal import teleop

from otil_ros.demos.load import load_demos
from otil_ros.ros.interfaces import ros_class

CUBE = {"frame": "cube", "reference": "base", "topic": "tf", "fields": ["position"]}


def needs(package):
    pytest.importorskip(package, reason=f"{package} has no wheel: source a ROS that has it")


def gripping(graph, kind=GRIPPER["type"]):
    """An arm whose fingers stop at 0.3, on something that they hold; and its action's server."""
    needs("control_msgs")
    if not hasattr(pytest.importorskip("control_msgs.action"), kind.rpartition("/")[2]):
        pytest.skip(f"this control_msgs has no {kind}")
    arm = Arm(graph)
    arm.joints["knuckle"] = 0.0

    def move(goal):
        arm.joints["knuckle"] = min(goal, 0.3)

    return arm, GripperServer(graph.node, GRIPPER["topic"], kind, move)


@pytest.mark.parametrize("kind", ["GripperCommand", "ParallelGripperCommand"])
def test_a_policy_grasps_with_one_goal_and_no_stop_lets_go(graph, kind):
    kind = f"control_msgs/action/{kind}"
    robot = HANDED | {"horizon": 60, "action": [ARM["action"][0], GRIPPER | {"type": kind}]}
    _, server = gripping(graph, kind)
    bridge = graph.bridge(robot, [0, 0, 9])
    for _ in range(2):
        graph.insist("otil/arm")
        graph.says("bridge", "driving")
        graph.pause(0.5)
        graph.says("bridge", "driving")
        graph.insist("otil/disarm")
    graph.insist("otil/arm")
    graph.says("bridge", "driving")
    graph.end(bridge, signal.SIGKILL)
    graph.pause(0.5)
    assert server.goals == [pytest.approx((0.8, 40))]


def test_a_gripper_that_is_absent_refuses_or_has_another_commander_is_a_fault(graph):
    _, server = gripping(graph)
    wrong = HANDED | {"action": [ARM["action"][0], GRIPPER | {"topic": "hand"}]}
    code, report = graph.otil("check", "--robot", save_robot(graph.folder, wrong))
    assert code
    assert f"nothing serves {graph.namespace}/hand" in str(report)
    assert f"{graph.namespace}/gripper/gripper_cmd" in str(report)
    server.accepts = False
    graph.bridge(HANDED | {"horizon": 60}, [0, 0, 9])
    graph.insist("otil/arm")
    graph.says("bridge", "rejected a goal")
    server.accepts, action = True, ros_class(GRIPPER["type"])
    rival = ActionClient(graph.node, action, GRIPPER["topic"])
    graph.insist("otil/arm")
    graph.wait(lambda: server.goals, "the goal to be sent again")
    rival.send_goal_async(action.Goal())
    graph.says("bridge", "another node sends goals")


def test_a_demo_holds_a_frame_from_tf_and_the_grippers_goals(graph, tmp_path):
    needs("tf2_msgs")
    _, server = gripping(graph)
    robot, moving = HANDED | {"horizon": 20}, Broadcaster(graph.node)
    robot["state"] = [*HANDED["state"], CUBE]
    mounts = [Broadcaster(graph.node, static=True) for _ in range(2)]
    mounts[0].send(("base", "pole", [0, 0, 1], None))
    graph.node.create_timer(0.05, lambda: moving.send(("camera", "cube", [0.5, 0, 0], None)))
    code, report = graph.otil("check", "--robot", save_robot(graph.folder, robot))
    assert code
    assert "does not join cube (under camera) to base" in str(report)
    mounts[1].send(("pole", "camera", [0, 0, 0], Rotation.from_rotvec([0, 0, np.pi / 2])))
    with teleop(graph, robot, "--out", tmp_path / "demos") as (hold, shows):
        graph.says("recorder", "ready")
        hold("1")
        shows("recording")
        hold("q", 0.3)
        hold("e")
        graph.wait(lambda: server.goals, "the grasp", 5)
        graph.pause(0.3)
        hold("d")  # The grasp has not ended, so this waits, long after the key is up.
        graph.wait(lambda: len(server.goals) == 2, "the release", 5)
        graph.pause(0.3)
        hold("2")
        shows("saved")
    assert [position for position, _ in server.goals] == [0.8, 0]
    demos = load_demos([tmp_path / "demos"], layout_of(robot).robot)
    [demo] = demos.episodes
    assert demo.states[:, 3:] - [0, 0.5, 1] == pytest.approx(0, abs=1e-9)
    goals = demo.actions[:, 2]
    assert goals[np.r_[True, np.diff(goals) != 0]].tolist() == [0, 0.8, 0]
    assert not any("inferred" in note for note in demos.notes)


def test_a_draft_of_the_running_graph_has_the_object_and_the_gripper(graph):
    needs("tf2_msgs")
    gripping(graph)
    moving = Broadcaster(graph.node)
    Broadcaster(graph.node, static=True).send(("base_link", "camera", [0, 0, 1], None))
    graph.node.create_timer(0.05, lambda: moving.send(("camera", "cube", [0.5, 0, 0], None)))
    layout = layout_of(yaml.safe_load(graph.otil("init", "--live")[1]["robot_file"]))
    assert [(spec.frame, spec.reference) for spec in layout.robot.state[1:]] == [
        ("cube", "base_link")
    ]
    assert [spec.joints for spec in layout.robot.action if spec.server] == [["knuckle"]]


def test_a_gamepad_drives_until_it_falls_silent(graph):
    base, joy, plugged = Base(graph), Joy(axes=[0.0] * 6, buttons=[0] * 21), [True]
    pad = graph.node.create_publisher(Joy, "joy", 10)
    graph.node.create_timer(0.03, lambda: plugged and pad.publish(joy))
    with teleop(graph, BASE, "--joy"):
        joy.buttons[9] = 1
        graph.wait(lambda: base.speeds, "the dead man's button to count")
        joy.axes[1] = 1.0
        graph.wait(lambda: base.speeds[-1] == 0.25, "half speed")
        plugged.clear()
        graph.wait(lambda: base.speeds[-1] == 0, "the stop")
        base.assert_stopped()


def test_a_leader_arm_takes_over_from_a_policy_and_hands_back(graph):
    robot = ARM | {"horizon": 60, "takeover": {"topic": "otil/takeover"}}
    arm, hand = Arm(graph), JointState(name=["shoulder", "elbow"], position=[2.0, 2.0])
    leader, speed = graph.node.create_publisher(JointState, "leader", 10), [0.0]

    def lead():
        hand.position[0] += speed[0] * 0.02
        leader.publish(hand)

    graph.node.create_timer(0.02, lead)
    graph.bridge(robot, [0, 0])
    with teleop(graph, robot, "--takeover", "--leader", "leader"):
        graph.insist("otil/arm")
        graph.says("bridge", "driving")
        speed[0] = -0.3
        graph.says("bridge", "taken over")
        graph.wait(lambda: arm.joints["shoulder"] < -0.2, "the robot to follow")
        speed[0] = 0
        graph.says("bridge", "driving")
    assert np.abs(np.array(arm.commands)[:, 0]).max() < 0.01
