"""The nodes in real time: the bridge's tick, its stops, and memory over long runs."""

import argparse
import signal
import time

import numpy as np
from geometry_msgs.msg import Twist
from rig import Rig, megabytes, rig
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from otil_ros.bags.storage import open_bag
from otil_ros.cli.main import main as otil
from otil_ros.demos.sources import find_sources
from otil_ros.live.demo import private_domain
from otil_ros.robot.file import load_robot
from otil_ros.robot.messages import message_type


def start_training(graph: Rig, robot: object, **settings: object) -> dict:
    demos = graph.demos(robot)
    return {
        "sim": graph.start("sim", robot=robot),
        "bridge": graph.start("bridge", robot=robot),
        "reward": graph.start("reward", robot=robot, demos=demos),
        "learner": graph.start(
            "learner", robot=robot, demos=demos, out=graph.folder / "run", steps=10**7, **settings
        ),
    }


def tick(graph: Rig) -> None:
    """A minute at 100 Hz. With eight updates for each step, the learner is hardly ever idle."""
    rows: list[list[float]] = []
    graph.node.create_subscription(
        Float64MultiArray, "otil/step", lambda step: rows.append(list(step.data[:4])), 1000
    )
    start_training(graph, graph.robot("dock", rate=100, horizon=6), set="updates_per_step=8")
    graph.keep_armed(lambda: len(rows) > 6000)
    episodes, indices, stamps, outcomes = np.array(rows).T
    errors = []
    for episode in np.unique(episodes)[1:]:
        offsets = (stamps - indices / 100)[(episodes == episode) & (outcomes == 0)]
        # A stall leaves out two steps, and the ticks move with it. Those count as late.
        jumps = np.flatnonzero(np.diff(offsets) > 0.015)
        errors += list(1e3 * (np.diff(offsets)[jumps] - 0.02).clip(0.005)) * 2
        for part in np.split(offsets, jumps + 1) if len(offsets) else []:
            errors += list(1e3 * (part - part.min()))
    print(
        f"{len(errors)} ticks, {np.mean(np.array(errors) <= 2):.2%} within 2 ms of the earliest; "
        f"99th percentile {np.percentile(errors, 99):.2f} ms, worst {max(errors):.1f} ms"
    )


def stops(graph: Rig) -> None:
    """From each fault to the first zero on cmd_vel: the worst of three."""
    commands: list[Twist] = []
    graph.node.create_subscription(Twist, "cmd_vel", commands.append, 100)
    run, demos = graph.folder / "run", graph.demos("dock")
    otil(["train", "--robot", "dock", "--demos", str(demos), "--algo", "bc", "--out", str(run)])
    sim = graph.start("sim", robot="dock")
    for name in ("SIGINT", "SIGTERM", "SIGKILL", "SIGSTOP", "the state going silent"):
        seconds = []
        for _ in range(3):
            arm = f"arm_{time.monotonic_ns()}"  # DDS lists a killed node's services for 20 s.
            bridge = graph.start("bridge", "-r", f"otil/arm:={arm}", robot="dock", policy=run)
            graph.insist(arm)
            commands.clear()
            graph.wait(lambda: len(commands) > 5, "the base to move")
            graph.processes.remove(bridge)
            victim = bridge if name.startswith("SIG") else sim
            start = time.monotonic()
            victim.popen.send_signal(getattr(signal, name, signal.SIGSTOP))
            graph.wait(lambda: commands[-1] == Twist(), "a stop")
            seconds.append(time.monotonic() - start)
            victim.popen.send_signal(signal.SIGCONT)
            bridge.close()
        print(f"{name}: {max(seconds):.3f} s", flush=True)


def memory(graph: Rig) -> None:
    """Half an hour of training. The buffer of 3,000 steps is full after five minutes."""
    nodes = start_training(graph, "push", set="buffer=3000")
    start = time.monotonic()
    for minutes in (6, 14, 22, 30):
        graph.keep_armed(lambda end=start + 60 * minutes: time.monotonic() > end)
        sizes = ", ".join(
            f"{name} {megabytes(node, 'RssAnon'):.1f}" for name, node in nodes.items()
        )
        print(
            f"{minutes} min, step {graph.figures['learner_node']['steps']}: {sizes} MB", flush=True
        )
        graph.insist("otil/disarm")


def recorder(graph: Rig) -> None:
    """Ten minutes of a JointState at 1 kHz."""
    kind, joints = message_type("sensor_msgs/msg/JointState"), load_robot("fr3").state[0].joints
    message, sent = kind.blank(), [0]
    message.name, message.position = joints, np.zeros(len(joints))
    out = graph.node.create_publisher(JointState, "franka/joint_states", 1000)
    start = time.monotonic()

    def publish() -> None:
        while sent[0] < 1000 * (time.monotonic() - start):
            message.position[0] = sent[0] = sent[0] + 1
            out.publish(kind.encode(message))

    graph.node.create_timer(0.001, publish)
    node = graph.start("recorder", robot="fr3", out=graph.folder / "bags")
    graph.insist("otil/record/start")
    for minutes in (1, 5, 10):
        graph.pause(start + 60 * minutes + 3 - time.monotonic())
        print(f"{minutes} min: {megabytes(node, 'RssAnon'):.1f} MB", flush=True)
    graph.insist("otil/record/stop")
    with open_bag(find_sources([graph.folder / "bags"])[0].files) as bag:
        topic = bag.topics["/franka/joint_states"]
        numbers = [kind.decode(topic.fetch(at)).position[0] for at in range(len(topic.times))]
    print(f"{len(numbers):,} messages; {int(np.ptp(numbers)) + 1 - len(set(numbers))} missing")


def main() -> None:
    parts = {part.__name__: part for part in (tick, stops, memory, recorder)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=list(parts))
    part = parts[parser.parse_args().part]
    print(f"On localhost, ROS_DOMAIN_ID={private_domain()}")
    with rig() as graph:
        part(graph)
        if graph.rearmed:
            print(f"Armed again {graph.rearmed} time(s), after a stall")


if __name__ == "__main__":
    main()
