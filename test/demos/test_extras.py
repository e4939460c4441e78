import numpy as np
from robots import DOWN, pose, transforms
from scipy.spatial.transform import Rotation
from support import JOINT_STATE, joint_state, layout_of

from otil_ros.bags.topics import Bag, Topic
from otil_ros.demos.extras import suggestions
from otil_ros.demos.survey import Survey
from otil_ros.robot.messages import message_type

JOINTS = ["elbow", "left_finger_tip_joint", "robotiq_left_knuckle_joint"]
FEEDBACK = "control_msgs/action/GripperCommand_FeedbackMessage"


def topic(*messages):
    kind = message_type(messages[0].__msgtype__)
    return Topic(kind.name, np.arange(len(messages)), lambda at: kind.encode(messages[at]))


def links(*pairs):
    return transforms(1, *((parent, child, [0, 0, 1], None) for parent, child in pairs))


TREE = {
    "/tf": topic(
        links(("base_link", "forearm"), ("forearm", "left_finger")), links(("camera", "mug"))
    ),
    "/tf_static": topic(links(("world", "base_link"), ("world", "camera"), ("forearm", "tool0"))),
}


def drafted(topics, **survey):
    """The layout of the entries that are chosen."""
    state, action = suggestions(Survey(Bag(topics), **survey), JOINTS)
    joints = {"topic": "joint_states", "type": JOINT_STATE, "joints": JOINTS}
    robot = {"name": "r", "rate": 10, "horizon": 1}
    robot["state"] = [joints, *(each.keys for each in state if each.chosen)]
    return layout_of(robot | {"action": [each.keys for each in action if each.chosen]})


def test_a_running_arm_with_servo_a_gripper_and_an_object():
    silent = {
        "/servo_node/pose_target_cmds": "geometry_msgs/msg/PoseStamped",
        "/servo_node/delta_twist_cmds": "geometry_msgs/msg/TwistStamped",
        "/gripper/gripper_cmd/_action/feedback": FEEDBACK,
    }
    topics = {name: Topic(kind, np.empty(0), None) for name, kind in silent.items()}
    robot = drafted(TREE | topics, obeyed=set(silent)).robot
    assert [spec.key for spec in robot.state[1:]] == ["tf/base_link/mug", "tf/base_link/tool0"]
    twist, gripper = robot.action
    assert (twist.mode, twist.frame_id, twist.tool) == ("velocity", "base_link", "tool0")
    assert (gripper.server.name, gripper.joints) == ("/gripper/gripper_cmd", JOINTS[2:])


def test_recorded_poses_and_goals():
    target = pose([0, 0, 0], Rotation.from_quat(DOWN))
    target.header.frame_id = "world"
    commands = {"/cartesian/target_frame": topic(target)}
    layout = drafted(TREE | commands | {"/hand/otil_goal": topic(joint_state(elbow=0.0))})
    assert layout.robot.action[0].orientation == tuple(DOWN)
    assert layout.names[layout.measured[5]] == "tf/world/tool0:pose.orientation.rz"
    assert layout.action_names[-1] == "hand/otil_goal:elbow.position"


def test_a_lidar_gets_its_own_span():
    scan = message_type("sensor_msgs/msg/LaserScan").blank()
    scan.angle_min, scan.angle_max, scan.range_max = -2.0, 2.0, 3.5
    spec = drafted({"/scan": topic(scan)}).robot.state[1]
    assert (spec.span, spec.max_range) == ((-2, 2), 3.5)
