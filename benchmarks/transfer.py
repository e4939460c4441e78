"""From simulation to a stand-in for hardware, which is reached through topics only.

The stand-in is the simulated arm with other masses, friction and gains, late commands, noisy
sensors and shuffled joints. Its success check is called only to evaluate a finished policy.
"""

import argparse
from pathlib import Path

from rig import Rig, rig

from otil_ros.cli.train import train
from otil_ros.demos.load import load_demos
from otil_ros.learning.plan import Plan
from otil_ros.live.demo import DemoNode, private_domain
from otil_ros.robot.file import load_robot
from otil_ros.runs.run import Run
from otil_ros.sim.target import RobotTarget

STAND_IN = {"mass": 1.3, "friction": 0.7, "gains": 0.8, "delay": 0.04, "noise": 0.002}
SPEED, STARTS, FIRST_START = 8.0, 50, 1_000_000
RESET_SECONDS = 0.3  # Of robot time, for each episode.
SIM_STEPS, FIVE_MINUTES, TEN_MINUTES = 20_000, 2720, 5600


def start_robot(graph: Rig, stand_in: Path, seed: int, **bridge: Path) -> None:
    graph.start("sim", robot=stand_in, publish_clock=True, speed=SPEED, seed=seed)
    graph.start("bridge", robot="push", use_sim_time=True, **bridge)


def success(graph: Rig, stand_in: Path, run: Path, seed: int) -> str:
    from std_msgs.msg import Float64MultiArray

    outcomes: list[float] = []
    steps = graph.node.create_subscription(
        Float64MultiArray,
        "otil/step",
        lambda step: step.data[3] and outcomes.append(step.data[3]),
        100,
    )
    start_robot(graph, stand_in, FIRST_START + seed, policy=run)
    verdicts: list[bool] = []
    while len(verdicts) < STARTS:
        outcomes.clear()
        graph.insist("otil/arm")
        graph.figures.clear()
        graph.wait(lambda: outcomes or "stale" in str(graph.figures), "the episode")
        if outcomes and outcomes[0] != 4:  # A stall of this machine is no verdict on the policy.
            verdicts.append(graph.call("sim/check")[0])
    graph.node.destroy_subscription(steps)
    graph.end_all()
    return f"{sum(verdicts) / STARTS:.0%}"


def learn(graph: Rig, stand_in: Path, out: Path, seed: int, **settings: object) -> str:
    learner = graph.start("learner", robot="push", out=out, seed=seed, **settings)
    start_robot(graph, stand_in, seed)
    graph.processes.remove(learner)
    try:
        graph.keep_armed(lambda: learner.popen.poll() is not None)
    finally:
        learner.close()
        graph.end_all()
    rows = Run(out).history
    seconds = rows[-1]["steps"] / load_robot("push").rate + RESET_SECONDS * len(rows)
    return f"{success(graph, stand_in, out, seed)} after {seconds / 60:.1f} min"


def measure(seed: int) -> None:
    with rig() as graph:
        stand_in = graph.robot("push", {"randomise": STAND_IN | {"shuffle_joints": True}})
        bags, bc, sim, tuned, alone = (graph.folder / name for name in "abcde")
        with DemoNode(str(stand_in), graph.folder) as person:
            person.record(bags, 10, seed, lambda: None)
        demos = load_demos([bags], load_robot("push"))
        train(RobotTarget(demos.layout), demos, bc, Plan("bc", seed=seed), 0)
        train(RobotTarget(demos.layout), demos, sim, Plan(seed=seed), SIM_STEPS)
        cells = [
            success(graph, stand_in, bc, seed),
            success(graph, stand_in, sim, seed),
            learn(graph, stand_in, tuned, seed, demos=bags, policy=sim, steps=FIVE_MINUTES),
            learn(graph, stand_in, alone, seed, demos=bags, steps=TEN_MINUTES),
        ]
        print(f"| {seed} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    print(f"On localhost, ROS_DOMAIN_ID={private_domain()}")
    print("| Seed | BC | From simulation | Fine-tuned | On the stand-in alone |")
    for seed in parser.parse_args().seeds:
        measure(seed)


if __name__ == "__main__":
    main()
