"""How soon `otil/reset` answers after a long episode, and the most memory the reward node holds."""

import argparse
import json
import time
from typing import Any

import numpy as np
from rig import Rig, megabytes, rig
from std_msgs.msg import Float64, Float64MultiArray, String

from otil_ros.episodes.steps import Step, StepCodec
from otil_ros.live.demo import private_domain
from otil_ros.robot.file import load_robot
from otil_ros.robot.layout import Layout
from otil_ros.robot.sampler import Transition
from otil_ros.ros.base import RECENT_STEPS

ROBOT = """
name: arm
rate: 100
horizon: {seconds}
state: [{{topic: joint_states, type: sensor_msgs/JointState, joints: [a, b, c, d, e, f, g]}}]
"""


def measure(graph: Rig, seconds: int, episodes: int) -> dict[str, Any]:
    """The steps come as a bridge's, as fast as the node takes them."""
    rng, count = np.random.default_rng(0), 100 * seconds
    times = np.linspace(0, 1, count + 1)[:, None] ** rng.uniform(0.8, 1.2, (episodes + 1, 1, 1))
    paths = np.sin(times * np.arange(2, 9)) + rng.normal(0, 1e-3, (episodes + 1, count + 1, 7))
    robot, demos = graph.folder / "arm.yaml", graph.folder / "demos.npz"
    robot.write_text(ROBOT.format(seconds=seconds))
    np.savez(demos, observations=paths[:1])
    codec, rewards, summaries = StepCodec(Layout(load_robot(robot))), [], []
    out = graph.node.create_publisher(Float64MultiArray, "otil/step", RECENT_STEPS)
    paid = graph.node.create_subscription(Float64, "otil/reward", rewards.append, 1000, raw=True)
    graph.node.create_subscription(String, "otil/summary", summaries.append, 10)
    node = graph.start("reward", robot=robot, demos=demos)
    graph.wait(lambda: out.get_subscription_count() and paid.get_publisher_count(), "the node", 300)
    graph.wait(lambda: graph.figures, "its diagnostics")
    graph.insist("otil/reset")
    answers, distances = [], []
    for number, path in enumerate(paths[1:]):
        rewards.clear()
        summaries.clear()
        for at in range(count):
            step = Transition(path[at], np.empty(0), path[at + 1])
            out.publish(codec.encode(Step("bridge", number, at, 0.0, step, policy=0)))
            graph.wait(lambda sent=at: len(rewards) > sent - 200, "the node to keep up")
        graph.wait(lambda: len(rewards) == count, "the rewards")
        start = time.monotonic()
        graph.insist("otil/reset")
        answers.append(time.monotonic() - start)
        graph.wait(lambda: summaries, "the summary", 600)
        distances.append(time.monotonic() - start)
    return {
        "steps": count,
        "slowest_reset_s": max(answers),
        "slowest_summary_s": max(distances),
        "wasserstein": json.loads(summaries[0].data)["wasserstein"],
        "peak_mb": megabytes(node, "VmHWM"),
        "last_mb": megabytes(node),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, nargs="+", default=[10, 60, 180, 600])
    parser.add_argument("--episodes", type=int, default=3)
    args = parser.parse_args()
    private_domain()
    for seconds in args.seconds:
        with rig() as graph:
            print(json.dumps(measure(graph, seconds, args.episodes)), flush=True)
