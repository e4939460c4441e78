"""What the robot's nodes cost: the time until they are ready, their memory, and their CPU."""

import subprocess
import sys
import time

import numpy as np
import rclpy
from rig import Rig, cpu_seconds, megabytes, rig
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from otil_ros.live.demo import private_domain
from otil_ros.robot.file import load_robot
from otil_ros.robot.messages import message_type

SECONDS, JOINTS = 10, load_robot("fr3").state[0].joints
ROBOT = f"""
name: arm
rate: 100
horizon: {SECONDS}
state: [{{topic: joint_states, type: sensor_msgs/JointState, joints: {JOINTS}}}]
"""


def start_up(graph: Rig) -> None:
    demos = graph.demos("push")
    for name, own in (
        ("reward", {"demos": demos}),
        ("bridge", {}),
        ("recorder", {"out": graph.folder}),
    ):
        for _ in range(2):  # The first run fills the caches.
            graph.end_all()
            (log := graph.folder / f"{name}.log").write_text("")
            start, node = time.monotonic(), graph.start(name, robot="push", **own)
            while "ready" not in log.read_text():
                node.require_alive()
                time.sleep(0.01)
        print(f"{name}: ready in {time.monotonic() - start:.2f} s, {megabytes(node):.0f} MB")
    graph.end_all()


def share_of_a_core(graph: Rig, pid: int) -> float:
    before = cpu_seconds(pid)
    graph.pause(SECONDS)
    return (cpu_seconds(pid) - before) / SECONDS


def scoring(graph: Rig) -> None:
    """A JointState at 1 kHz, scored at 100 Hz against 10,000 atoms."""
    walks = np.random.default_rng(0).normal(0, 0.01, (10, 100 * SECONDS + 1, 7)).cumsum(axis=1)
    np.savez(graph.folder / "walks.npz", observations=walks)
    (graph.folder / "arm.yaml").write_text(ROBOT)
    kind, rewards = message_type("sensor_msgs/msg/JointState"), []
    message = kind.blank()
    message.name, out = JOINTS, graph.node.create_publisher(JointState, "joint_states", 10)

    def publish() -> None:
        message.position = message.velocity = message.effort = walks[0, min(len(rewards), 999)]
        out.publish(kind.encode(message))

    graph.node.create_timer(0.001, publish)
    graph.node.create_subscription(Float64, "otil/reward", rewards.append, 1000)
    with subprocess.Popen([sys.executable, __file__, "bare"], stderr=subprocess.DEVNULL) as bare:
        graph.wait(out.get_subscription_count, "the bare node")
        floor = share_of_a_core(graph, bare.pid)
        bare.terminate()
    node = graph.start("reward", robot=graph.folder / "arm.yaml", demos=graph.folder / "walks.npz")
    graph.wait(lambda: rewards, "a reward")
    graph.insist("otil/reset")
    rewards.clear()
    ours = share_of_a_core(graph, node.popen.pid)
    print(
        f"Scoring: {len(rewards)} steps in {SECONDS} s, {ours:.1%} of a core; "
        f"only subscribing: {floor:.1%}"
    )


if __name__ == "__main__":
    if sys.argv[1:] == ["bare"]:
        rclpy.init()
        subscriber = rclpy.create_node("bare")
        subscriber.create_subscription(JointState, "joint_states", lambda message: None, 10)
        rclpy.spin(subscriber)
    else:
        print(f"On localhost, ROS_DOMAIN_ID={private_domain()}")
        with rig() as graph:
            start_up(graph)
            scoring(graph)
