"""Stand-ins with the names, order, quality of service and rate of real robots' drivers."""

import time
from dataclasses import dataclass

import numpy as np
from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from otil_ros.robot.messages import set_time

UR = [f"{name}_joint" for name in ("shoulder_pan", "shoulder_lift", "elbow")]
UR += [f"wrist_{number}_joint" for number in (1, 2, 3)]
FR3 = [f"fr3_joint{number}" for number in range(1, 8)]
SO101 = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"]


@dataclass
class ArmDriver:
    graph: object
    state_topic: str
    rate: int
    published: list
    command_topic: str
    joints: list
    start: list
    behind: float = 0.0

    def __post_init__(self):
        node, self.commands, self.active = self.graph.node, [], True
        self.position = dict(zip(self.joints, map(float, self.start), strict=True))
        is_trajectory = self.command_topic.endswith("trajectory")
        kind = JointTrajectory if is_trajectory else Float64MultiArray
        node.create_subscription(kind, self.command_topic, self._obey, 100)
        self._states = node.create_publisher(JointState, self.state_topic, 10)
        node.create_timer(1 / self.rate, self._publish)

    def _obey(self, message):
        if not self.active:
            return
        if isinstance(message, JointTrajectory):
            [point] = message.points
            assert (message.header.stamp.sec, sorted(message.joint_names)) == (0, self.joints)
            self.position.update(zip(message.joint_names, point.positions, strict=True))
        else:
            self.position.update(zip(self.joints, message.data, strict=True))
        self.commands.append([self.position[joint] for joint in self.joints])

    def _publish(self):
        positions = [self.position[joint] for joint in self.published]
        efforts = [np.nan] * len(positions)
        message = JointState(name=self.published, position=positions, effort=efforts)
        set_time(message.header.stamp, time.time() - self.behind)
        self._states.publish(message)


class BaseDriver:
    def __init__(self, graph, rate, qos):
        self.commands, self._node = [], graph.node
        graph.node.create_subscription(TwistStamped, "cmd_vel", self._obey, qos)
        self._out, self._odom = graph.node.create_publisher(Odometry, "odom", qos), Odometry()
        graph.node.create_timer(1 / rate, lambda: self._publish(1 / rate))

    def _publish(self, seconds):
        self._odom.pose.pose.position.x += seconds * self.commands[-1][0] if self.commands else 0
        self._out.publish(self._odom)

    def _obey(self, message):
        stamp, now = message.header.stamp, self._node.get_clock().now().nanoseconds / 1e9
        if now - stamp.sec - stamp.nanosec / 1e9 < 0.5:  # As a diff-drive controller does.
            self.commands.append([message.twist.linear.x, message.twist.angular.z])


DRIVERS = {
    "ur5e": lambda graph: ArmDriver(
        graph,
        "joint_states",
        500,
        [*UR[1:], UR[0]],
        "forward_position_controller/commands",
        UR,
        [0.3, -1.5, 1.0, -1.2, 0.5, 2.0],
    ),
    "fr3": lambda graph: ArmDriver(
        graph,
        "franka/joint_states",
        1000,
        FR3,
        "fr3_arm_controller/joint_trajectory",
        FR3,
        [0.1, -0.8, 0.3, -2.3, 0.5, 1.6, 0.8],
    ),
    "so101": lambda graph: ArmDriver(
        graph,
        "follower/joint_states",
        100,
        sorted(SO101),
        "follower/forward_controller/commands",
        SO101,
        [0.1, -0.8, 0.6, 0.3, -0.4, 1.0],
    ),
    "turtlebot3": lambda graph: BaseDriver(graph, 20, 10),
    "turtlebot4": lambda graph: BaseDriver(graph, 20, qos_profile_sensor_data),
}
