"""Run the whole workflow on a simulated robot: record, train, drive and evaluate."""

import argparse
import time
from pathlib import Path

from otil_ros.cli import train
from otil_ros.cli.common import count, path, result, seed, tell

LIVE_EPISODES = 3
STARTS, FIRST_START = 50, 1_000_000


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--robot", default="pick", help="a built-in task, such as pick (the default), push or dock"
    )
    parser.add_argument(
        "--out", type=path, metavar="DIR", help="a new folder (default: under runs/)"
    )
    parser.add_argument(
        "--camera", action="store_true", help="pick or push from simulated cameras, with no poses"
    )
    parser.add_argument("--num-demos", type=count, default=10, metavar="N")
    parser.add_argument("--steps", type=count, help="default: until it has converged")
    parser.add_argument("--seed", type=seed, default=0)


def run(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    from otil_ros.demos.load import load_demos
    from otil_ros.learning.plan import Plan
    from otil_ros.live.demo import DemoNode, private_domain
    from otil_ros.report.paths import plot_run
    from otil_ros.robot.file import load_robot
    from otil_ros.runs.run import Run, claim_folder
    from otil_ros.sim.observation import prepare_evaluation
    from otil_ros.sim.rollout import evaluate
    from otil_ros.sim.target import RobotTarget

    name = f"{args.robot}-camera" if args.camera else args.robot
    robot = load_robot(name)
    folder = (args.out or Path("runs", time.strftime("demo-%Y%m%d-%H%M%S"))).absolute()
    bags, trained, logs, plot = (folder / each for each in ("demos", "run", "logs", "result.png"))
    claim_folder(folder)
    logs.mkdir()

    tell(
        f"1/5 Starting the simulated robot `{robot.name}` on localhost, "
        f"ROS_DOMAIN_ID={private_domain()}"
    )
    tell("2/5 A scripted operator teleoperates it, and the recorder saves bags")
    with (
        DemoNode(name, logs) as person,
        tqdm(total=args.num_demos, unit="demo", desc="Recording") as bar,
    ):
        person.record(bags, args.num_demos, args.seed, bar.update)

    tell("3/5 PWIL trains a policy from the bags")
    demos = load_demos([bags], robot)
    assert demos.layout
    target = RobotTarget(demos.layout)
    tell(train.train(target, demos, trained, Plan(seed=args.seed), args.steps).verdict)

    tell("4/5 The bridge drives the robot over ROS, and the reward node scores each step")
    with DemoNode(name, logs) as person:
        episodes = person.drive(
            trained, bags, LIVE_EPISODES, args.seed + FIRST_START, _tell_episode
        )

    tell(f"5/5 Evaluating on {STARTS} unseen starts")
    run = Run(trained)
    tell(*prepare_evaluation(target.env))
    policy, clone = (
        evaluate(target.env, each, STARTS, FIRST_START) for each in (run.policy(), run.policy(0))
    )
    plot_run(plot, run, demos, policy, clone)
    result(
        args,
        {
            "success_rate": policy.success_rate,
            "bc_success_rate": clone.success_rate,
            "live_episodes": episodes,
            "demos": str(bags),
            "policy": str(trained),
            "plot": str(plot),
        },
        f"Success over {STARTS} unseen starts: "
        f"PWIL {policy.success_rate:.0%}, behaviour cloning {clone.success_rate:.0%}",
        f"Bags:   {bags}",
        f"Policy: {trained}",
        f"Plot:   {plot}",
        f"Report: {trained / 'report.html'}",
    )


def _tell_episode(summary: dict[str, float]) -> None:
    verdict = "success" if summary["success"] else "no success"
    tell(f"    {summary['steps']} rewards, return {summary['return']:.1f}: {verdict}")
