"""A real rclpy node in the test's process, which plays the robot and watches the nodes."""

import json
import signal
import time

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray
from support import save_robot

from otil_ros.nodes.local import Caller, Process


class Graph(Caller):
    """Nodes as separate processes, in one namespace."""

    def __init__(self, folder, namespace):
        self.folder, self.namespace = folder, namespace
        self.node = rclpy.create_node("probe", namespace=namespace)
        executor = SingleThreadedExecutor()
        executor.add_node(self.node)
        super().__init__(self.node, lambda: executor.spin_once(0.05))
        self.diagnostics = {}
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._diagnose, 50)
        self.rewards = self.collect(Float64, "otil/reward", lambda message: message.data)

    def _diagnose(self, message):
        for status in message.status:
            values = {pair.key: pair.value for pair in status.values}
            name = status.name.removeprefix(f"{self.namespace}/").removesuffix("_node")
            self.diagnostics[name] = {"message": status.message, **values}

    def collect(self, kind, topic, convert):
        found = []
        self.node.create_subscription(
            kind, topic, lambda message: found.append(convert(message)), 1000
        )
        return found

    def start(self, node, robot, *ros_args, **parameters):
        robot = save_robot(self.folder, robot) if isinstance(robot, dict) else robot
        log = self.folder / f"{node}{len(self.processes)}.log"
        process = Process(
            node, log, "-r", f"__ns:={self.namespace}", *ros_args, robot=robot, **parameters
        )
        self.processes.append(process)
        return process

    def says(self, node, text):
        """Wait for a node's diagnostics to say something."""
        self.diagnostics.pop(node, None)
        self.wait(
            lambda: node in self.diagnostics and text in self.diagnostics[node]["message"],
            f"{node} to say {text!r}",
        )

    def summary(self):
        return json.loads(self.insist("otil/reset"))

    def end(self, process, number=signal.SIGTERM):
        """Signal a process, or with None just wait, and return its exit status."""
        self.processes.remove(process)
        if number:
            process.popen.send_signal(number)
        try:
            self.wait(lambda: process.popen.poll() is not None, f"{process.name} to end", 200)
        finally:
            process.close()
        return process.popen.returncode

    def close(self):
        for process in self.processes:
            process.popen.terminate()
        for process in self.processes:
            process.close()
            print(process.log.read_text())
        self.node.destroy_node()


class Arm:
    """Stands in for ARM at 100 Hz. It is wherever it was last told to be."""

    def __init__(self, graph, qos=10):
        self.joints = {"shoulder": 0.0, "elbow": 0.0}
        self.silent = self.stuck = False
        self.motion = None
        self.commands = []
        self.states = graph.node.create_publisher(JointState, "joint_states", qos)
        self._teleop = graph.node.create_publisher(Float64MultiArray, "commands", 10)
        graph.node.create_subscription(Float64MultiArray, "commands", self._obey, 1000)
        graph.node.create_timer(0.01, self._publish)

    def _obey(self, message):
        self.commands.append(list(message.data))
        if not self.stuck:
            self.joints["elbow"], self.joints["shoulder"] = message.data

    def teleoperate(self, motion):
        start = time.monotonic()
        self.motion = lambda: motion(time.monotonic() - start)

    def _publish(self):
        if self.motion:
            self._teleop.publish(Float64MultiArray(data=[float(x) for x in self.motion()[::-1]]))
        if not self.silent:
            self.states.publish(
                JointState(name=list(self.joints), position=list(self.joints.values()))
            )


class Base:
    """Stands in for BASE at 50 Hz, and owns /clock."""

    def __init__(self, graph):
        self.x, self.time = 0.0, 1000.0
        self.silent = self.paused = False
        self.speeds = graph.collect(Twist, "cmd_vel", lambda message: message.linear.x)
        self._odom = graph.node.create_publisher(Odometry, "odom", 10)
        self._clock = graph.node.create_publisher(Clock, "/clock", 1)
        graph.node.create_timer(0.02, self._publish)

    def _publish(self):
        self.time += 0 if self.paused else 0.02
        clock, odom = Clock(), Odometry()
        clock.clock.sec, clock.clock.nanosec = int(self.time), int(self.time % 1 * 1e9)
        odom.pose.pose.position.x = self.x
        self._clock.publish(clock)
        if not self.silent:
            self._odom.publish(odom)
