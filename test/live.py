"""A real rclpy node in the test's process, which plays the robot and watches the nodes."""

import json
import signal
import subprocess
import sys
import time

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty, Float64, Float64MultiArray, UInt8MultiArray
from support import layout_of, save_robot, save_run

from otil_ros.episodes.archive import Archive
from otil_ros.episodes.steps import StepCodec
from otil_ros.robot.messages import set_time
from otil_ros.ros.processes import Caller, Process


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

    def start(self, node, robot, *ros_args, namespace="", **parameters):
        robot = save_robot(self.folder, robot) if isinstance(robot, dict) else robot
        log = self.folder / f"{node}{len(list(self.folder.glob('*.log')))}.log"
        namespace = f"{self.namespace}/{namespace}".rstrip("/")
        process = Process(
            node, log, "-r", f"__ns:={namespace}", *ros_args, robot=robot, **parameters
        )
        self.processes.append(process)
        return process

    def otil(self, *arguments):
        """Run a command in this namespace, while the stand-ins keep going."""
        command = [sys.executable, "-m", "otil_ros", *map(str, arguments), "--json"]
        command += ["--namespace", self.namespace]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            self.wait(lambda: process.poll() is not None, "the command")
            return process.returncode, json.loads(process.stdout.read())

    def bridge(self, robot, command, trained_for=None, **parameters):
        """A bridge whose policy always asks for the same."""
        run = save_run(self.folder / "run", trained_for or robot, command)
        return self.start("bridge", robot, policy=run, **parameters)

    def steps(self, robot):
        return self.collect(Float64MultiArray, "otil/step", StepCodec(layout_of(robot)).decode)

    def says(self, node, text):
        """Wait for a node's diagnostics to say something."""
        self.diagnostics.pop(node, None)
        self.wait(
            lambda: node in self.diagnostics and text in self.diagnostics[node]["message"],
            f"{node} to say {text!r}",
        )

    def refuses(self, cause):
        """Arming never succeeds, and once the graph is discovered, its reason has `cause`."""

        def is_refused_for_it():
            accepted, reason = self.call("otil/arm")
            assert not accepted
            return cause in reason

        self.wait(is_refused_for_it, f"arming to be refused for {cause!r}")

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
    """Stands in for BASE at 50 Hz, and owns /clock. Its stamps are `behind` that."""

    def __init__(self, graph):
        self.x, self.time, self.behind = 0.0, 1000.0, None
        self.silent = self.paused = self.frozen = self.lacks_clock = False
        self.speeds = graph.collect(Twist, "cmd_vel", lambda message: message.linear.x)
        self._graph = graph
        self._odom = graph.node.create_publisher(Odometry, "odom", 10)
        self._clock = graph.node.create_publisher(Clock, "/clock", 1)
        graph.node.create_timer(0.02, self._publish)

    def _publish(self):
        self.time += 0 if self.paused else 0.02
        clock, odom = Clock(), Odometry()
        clock.clock.sec, clock.clock.nanosec = int(self.time), int(self.time % 1 * 1e9)
        if self.speeds and not self.frozen:
            self.x += 0.02 * self.speeds[-1]
        odom.pose.pose.position.x = self.x
        if self.behind is not None:
            set_time(odom.header.stamp, self.time - self.behind)
        if not self.lacks_clock:
            self._clock.publish(clock)
        if not self.silent:
            self._odom.publish(odom)

    def drive(self):
        """Arm the bridge, and wait for full speed."""
        self._graph.says("bridge", "disarmed")
        self._graph.insist("otil/arm")
        self._graph.wait(lambda: self.speeds[-3:] == [0.5] * 3, "the base to move")

    def assert_stopped(self):
        """It is sent a stop, and then nothing. Returns the seconds until that stop."""
        start = time.monotonic()
        self._graph.wait(lambda: self.speeds[-1] == 0, "a stop", 10)
        seconds = time.monotonic() - start
        self._graph.pause(0.15)
        count = len(self.speeds)
        self._graph.pause(0.2)
        assert (len(self.speeds), self.speeds[-1]) == (count, 0)
        return seconds


def episode_in(message):
    return Archive.from_bytes(bytes(message.data), "an episode").episodes[0]


class Learner:
    """Stands in for the learner: it sends the bridge policies, and keeps its episodes."""

    def __init__(self, graph, policy):
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._policies = graph.node.create_publisher(UInt8MultiArray, "otil/policy", latched)
        self.episodes = graph.collect(UInt8MultiArray, "otil/episode", episode_in)
        self.is_working = False
        alive = graph.node.create_publisher(Empty, "otil/learner_alive", 1)
        graph.node.create_timer(0.5, lambda: self.is_working and alive.publish(Empty()))
        self.send(policy)

    def send(self, policy):
        self._policies.publish(UInt8MultiArray(data=policy.to_bytes()))
