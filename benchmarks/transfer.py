"""A stand-in for hardware, which the learner reaches through topics only.

The stand-in is the simulated arm with other masses, friction and gains, late commands, noisy
sensors and shuffled joints. The demos are scripted on it. A finished policy is evaluated on the
same stand-in in this process, where a stall of the machine cannot end an episode.
"""

import argparse
import json
from pathlib import Path

from rig import Rig, rig
from tasks import FIRST_START, scripted_demos

from otil_ros.cli.train import train
from otil_ros.demos.load import load_demos
from otil_ros.demos.npz import write_npz
from otil_ros.learning.plan import Plan
from otil_ros.live.demo import private_domain
from otil_ros.robot.file import load_robot
from otil_ros.runs.run import Run
from otil_ros.sim.env import SimEnv
from otil_ros.sim.rollout import evaluate
from otil_ros.sim.target import RobotTarget

USUAL = {"mass": 1.3, "friction": 0.7, "gains": 0.8, "delay": 0.04, "noise": 0.002}
STAND_INS = {"usual": USUAL, "soft": USUAL | {"gains": 0.05, "delay": 0.1}}
RESET_SECONDS = 0.3  # Of robot time, for each episode.


def learn(
    graph: Rig, task: str, stand_in: Path, minutes: float, speed: float, **settings: object
) -> None:
    robot = load_robot(task)
    steps = int(60 * minutes / (robot.horizon + RESET_SECONDS)) * robot.steps
    learner = graph.start("learner", robot=task, steps=steps, **settings)
    graph.start("sim", robot=stand_in, publish_clock=True, speed=speed, seed=settings["seed"])
    graph.start("bridge", robot=task, use_sim_time=True)
    graph.processes.remove(learner)
    try:
        graph.keep_armed(lambda: learner.popen.poll() is not None)
    finally:
        learner.close()
        graph.end_all()


def measure(task: str, seed: int, args: argparse.Namespace) -> dict[str, object]:
    with rig() as graph:
        randomise = STAND_INS[args.stand_in] | {"shuffle_joints": True}
        stand_in = graph.robot(task, {"randomise": randomise})
        env, path = SimEnv(stand_in), graph.folder / "demos.npz"
        with path.open("wb") as file:
            write_npz(file, scripted_demos(env.layout, seed).episodes)
        demos, runs = load_demos([path], load_robot(task)), {}
        assert demos.layout
        for way in ("bc", *args.ways):
            runs[way] = out = graph.folder / way
            common = {"demos": path, "out": out, "seed": seed}
            if way == "alone":
                learn(graph, task, stand_in, 10, args.speed, **common)
            elif way == "tuned":
                learn(graph, task, stand_in, 5, args.speed, policy=runs["simulation"], **common)
            else:
                plan = Plan("bc" if way == "bc" else "pwil", seed=seed)
                train(RobotTarget(demos.layout), demos, out, plan)
        return {"task": task, "seed": seed} | {
            way: evaluate(env, Run(out).policy(), 100, FIRST_START).success_rate
            for way, out in runs.items()
        }


def main() -> None:
    ways = ["simulation", "tuned", "alone"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=["pick", "push"])
    parser.add_argument("--stand-in", choices=list(STAND_INS), default="usual")
    parser.add_argument("--ways", nargs="+", choices=ways, default=ways, help="in this order")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--speed", type=float, default=8.0, help="times real time")
    args = parser.parse_args()
    private_domain()
    for task in args.tasks:
        for seed in args.seeds:
            print(json.dumps(measure(task, seed, args)), flush=True)


if __name__ == "__main__":
    main()
