"""The simulated robot, through a real robot's interfaces."""

import pytest
from sensor_msgs.msg import JointState

KNUCKLE = "robotiq_85_left_knuckle_joint"


@pytest.mark.parametrize("kind", ["GripperCommand", "ParallelGripperCommand"])
def test_it_serves_a_grippers_action_and_publishes_frames_on_tf(graph, kind):
    actions = pytest.importorskip("control_msgs.action", reason="control_msgs has no wheel")
    tf = pytest.importorskip("tf2_msgs.msg", reason="tf2_msgs has no wheel")
    if not hasattr(actions, kind):
        pytest.skip(f"this control_msgs has no {kind}")
    from rclpy.action import ActionClient

    gripper = {"topic": "grip", "type": f"control_msgs/action/{kind}", "joints": [KNUCKLE]}
    robot = {
        "name": "ur",
        "rate": 10,
        "horizon": 10,
        "state": [
            {"topic": "joints", "type": "sensor_msgs/JointState", "joints": [KNUCKLE]},
            {"topic": "tf", "frame": "shoulder_link", "reference": "base_link"},
        ],
        "action": [gripper | {"mode": "position", "low": 0, "high": 0.79}],
        "sim": {"model": "ur5e"},
    }
    joints = graph.collect(JointState, "joints", lambda message: message.position[0])
    frames = graph.collect(tf.TFMessage, "tf", lambda message: message.transforms[0])
    graph.start("sim", robot, real_interfaces=True)
    client = ActionClient(graph.node, action := getattr(actions, kind), "grip")
    graph.wait(lambda: client.server_is_ready() and joints and frames, "the simulator")

    def grip(position):
        goal = action.Goal()
        goal.command.position = position if kind == "GripperCommand" else [position]
        graph.wait((sent := client.send_goal_async(goal)).done, "an answer")
        graph.wait((ended := sent.result().get_result_async()).done, "the goal's end")
        return ended.result().result

    assert grip(0.5).reached_goal
    graph.wait(lambda: joints[-1] == pytest.approx(0.5, abs=0.01), "the fingers")
    assert grip(2.0).stalled
    link = frames[-1]
    assert (link.header.frame_id, link.child_frame_id) == ("base_link", "shoulder_link")
    assert link.transform.translation.z == pytest.approx(0.1625)
    client.destroy()
