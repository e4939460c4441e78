"""Whole robots through their real interfaces: record, train in simulation, and drive.

The robot is benchmarks/standin.py, whose parameters the learner is not given. `ur5e-pick` needs
control_msgs and tf2_msgs, which have no wheels: source a ROS 2 that has them.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rig import Rig, rig
from std_msgs.msg import Float64MultiArray

from otil_ros.cli.train import train
from otil_ros.demos.load import load_demos
from otil_ros.episodes.episode import Outcome
from otil_ros.episodes.steps import STEP_TOPIC, StepCodec
from otil_ros.learning.plan import Plan
from otil_ros.live.demo import private_domain
from otil_ros.robot.file import load_robot
from otil_ros.robot.layout import Layout
from otil_ros.sim.target import RobotTarget

STAND_IN = {"mass": 1.3, "friction": 0.7, "gains": 0.6, "delay": 0.08, "noise": 0.002}
FIRST_START = 1_000_000


@contextmanager
def stand_in(graph: Rig, task: str, seed: int, speed: float) -> Iterator[None]:
    robot = graph.robot(task, {"randomise": STAND_IN | {"shuffle_joints": True}})
    command = [sys.executable, str(Path(__file__).with_name("standin.py")), "--ros-args"]
    for setting in (f"robot:={robot}", f"seed:={seed}", f"speed:={speed}"):
        command += ["-p", setting]
    with subprocess.Popen([*command, "--log-level", "warn"]) as process:
        try:
            yield
        finally:
            graph.end_all()
            process.terminate()


def record(graph: Rig, task: str, bags: Path, count: int) -> None:
    graph.start("recorder", robot=task, out=bags, use_sim_time=True)
    for _ in range(3 * count):
        graph.insist("sim/reset")
        graph.pause(0.3)
        graph.insist("otil/record/start")
        graph.insist("operator/start")
        graph.insist("operator/done")
        if graph.call("sim/check")[0] and graph.call("otil/record/stop")[0]:
            count -= 1
        else:
            graph.call("otil/record/discard")
        if not count:
            return
    raise RuntimeError(f"{count} demos are missing")


def drive(graph: Rig, task: str, run: Path, starts: int) -> dict[str, float]:
    """An episode that the bridge stops for a fault counts as a failure, and under `stopped`."""
    codec, outcomes = StepCodec(Layout(load_robot(task))), []

    def hear(message: Float64MultiArray) -> None:
        if outcome := codec.decode(message).outcome:
            outcomes.append(outcome)

    steps = graph.node.create_subscription(Float64MultiArray, STEP_TOPIC, hear, 100)
    graph.start("bridge", robot=task, policy=run, use_sim_time=True)
    successes = 0
    for done in range(starts):
        graph.insist("otil/arm")
        graph.wait(lambda done=done: len(outcomes) > done, "the episode")
        successes += outcomes[-1] == Outcome.TIMEOUT and graph.call("sim/check")[0]
    graph.node.destroy_subscription(steps)
    return {"success": successes / starts, "stopped": outcomes.count(Outcome.STOPPED) / starts}


def measure(task: str, seed: int, args: argparse.Namespace) -> dict[str, object]:
    figures: dict[str, object] = {"task": task, "seed": seed, "starts": args.starts}
    with rig() as graph:
        with stand_in(graph, task, 1000 * seed, args.speed):
            record(graph, task, bags := graph.folder / "demos", args.demos)
        demos = load_demos([bags], load_robot(task))
        assert demos.layout
        for algo in args.algos:
            run = graph.folder / algo
            train(RobotTarget(demos.layout), demos, run, Plan(algo, seed=seed), seconds=180)
            with stand_in(graph, task, FIRST_START, args.speed):
                figures[algo] = drive(graph, task, run, args.starts)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=["doorway", "ur5e-pick"])
    parser.add_argument("--algos", nargs="+", default=["bc", "pwil"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--starts", type=int, default=100)
    parser.add_argument("--demos", type=int, default=10)
    parser.add_argument("--speed", type=float, default=6.0, help="times real time")
    args = parser.parse_args()
    private_domain()
    for task in args.tasks:
        for seed in args.seeds:
            print(json.dumps(measure(task, seed, args)), flush=True)


if __name__ == "__main__":
    main()
