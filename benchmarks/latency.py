"""Times a step in and its reward out, between processes, beside a bare rclpy echo."""

import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_msgs.msg import Float64, Float64MultiArray

from otil_ros.episodes.steps import Step, StepCodec
from otil_ros.robot.file import load_robot
from otil_ros.robot.layout import Layout
from otil_ros.robot.sampler import Transition
from otil_ros.ros.base import RECENT_STEPS
from otil_ros.ros.domain import isolate
from otil_ros.ros.processes import Process

STEPS, DEMOS, JOINTS = 1000, 10, 7
ROBOT = f"""
name: arm
rate: 100
horizon: {STEPS / 100}
state:
  - topic: joint_states
    type: sensor_msgs/JointState
    joints: [a, b, c, d, e, f, g]
    fields: [position, velocity]
action:
  - topic: commands
    type: std_msgs/Float64MultiArray
    joints: [a, b, c, d, e, f, g]
    mode: position
"""


def echo() -> None:
    rclpy.init()
    node = rclpy.create_node("echo", namespace="echo")
    out = node.create_publisher(Float64, "otil/reward", 10)
    node.create_subscription(
        Float64MultiArray, "otil/step", lambda step: out.publish(Float64(data=step.data[0])), 10
    )
    rclpy.spin(node)


def round_trips(node: Node, steps: list[bytes]) -> list[float]:
    answers: list[float] = []
    out = node.create_publisher(Float64MultiArray, "otil/step", RECENT_STEPS)
    node.create_subscription(
        Float64, "otil/reward", lambda _: answers.append(time.perf_counter()), 10
    )
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while not (out.get_subscription_count() and node.count_publishers("otil/reward")):
        time.sleep(0.01)
    time.sleep(1)
    sent = []
    for step in steps:
        time.sleep(0.005)
        sent.append(time.perf_counter())
        out.publish(step)
        while len(answers) < len(sent):
            executor.spin_once()
    return [1e3 * (answer - start) for start, answer in zip(sent, answers, strict=True)]


def main(folder: Path) -> None:
    print(f"On localhost, ROS_DOMAIN_ID={isolate()}")
    robot, demos = folder / "arm.yaml", folder / "demos.npz"
    robot.write_text(ROBOT)
    rng = np.random.default_rng(0)
    motion = rng.standard_normal((STEPS + 1, 2 * JOINTS)).cumsum(axis=0)
    walks = motion + 0.3 * rng.standard_normal((DEMOS + 1, *motion.shape)).cumsum(axis=1)
    np.savez(demos, observations=walks[1:], actions=walks[1:, 1:, :JOINTS])
    codec, walk = StepCodec(Layout(load_robot(robot))), walks[0]
    transitions = (Transition(walk[at], walk[at + 1, :JOINTS], walk[at + 1]) for at in range(STEPS))
    steps = [
        codec.encode(Step("/", 1, at, 0.0, each, policy=0)) for at, each in enumerate(transitions)
    ]

    rclpy.init()
    with closing(Process("reward", folder / "log", robot=robot, demos=demos)):
        ours = round_trips(rclpy.create_node("timer"), steps)
    with subprocess.Popen([sys.executable, __file__, "echo"], stderr=subprocess.DEVNULL) as process:
        try:
            floor = round_trips(rclpy.create_node("timer", namespace="echo"), steps)
        finally:
            process.terminate()
    for name, times in (("Reward node", ours), ("Bare echo", floor)):
        print(
            f"{name}: median {np.median(times):.2f} ms, "
            f"99th percentile {np.percentile(times, 99):.2f} ms"
        )


if __name__ == "__main__":
    if sys.argv[1:] == ["echo"]:
        echo()
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))
