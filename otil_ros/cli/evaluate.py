"""Evaluate a run's policy in simulation, by the task's own measure."""

import argparse
from pathlib import Path
from typing import Any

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
    policy = evaluate(problem.env, trained.policy(), args.episodes, args.seed).as_json()
    lines = [_describe("Policy", policy)]
    if trained.about["settings"]["clone"]:
        clone = evaluate(problem.env, trained.policy(0), args.episodes, args.seed).as_json()
        policy["behaviour_cloning"] = clone
        lines.append(_describe("Behaviour cloning", clone))
    result(args, policy, *lines)


def _describe(name: str, figures: dict[str, Any]) -> str:
    success = f", success {figures['success_rate']:.0%}" if "success_rate" in figures else ""
    return f"{name}: mean return {figures['mean_return']:.1f}{success}"
