"""Evaluate a run's policy in simulation, by the task's own measure."""

import argparse
from pathlib import Path

from otil_ros.cli.common import count, result, seed


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a run's folder")
    parser.add_argument("--episodes", type=count, default=10, metavar="N")
    parser.add_argument("--seed", type=seed, default=0, help="the first episode's start")


def run(args: argparse.Namespace) -> None:
    from otil_ros.policy.run import Run
    from otil_ros.sim.problem import problem_of
    from otil_ros.sim.rollout import evaluate

    trained = Run(args.folder)
    problem = problem_of(trained.about)
    trained.policy().require(problem.signature)
    policy, clone = (
        evaluate(problem.env, each, args.episodes, args.seed).as_json()
        for each in (trained.policy(), trained.clone())
    )
    lines = [
        f"{name}: mean return {figures['mean_return']:.1f}"
        + (f", success {figures['success_rate']:.0%}" if "success_rate" in figures else "")
        for name, figures in (("Policy", policy), ("Behaviour cloning", clone))
    ]
    result(args, {**policy, "behaviour_cloning": clone}, *lines)
