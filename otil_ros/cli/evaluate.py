"""Evaluate a run's policy in simulation, by the task's own measure."""

import argparse
from pathlib import Path
from typing import Any

from otil_ros.cli.common import count, result, seed
from otil_ros.errors import OtilError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a run's folder")
    parser.add_argument("--episodes", type=count, default=10, metavar="N")
    parser.add_argument("--seed", type=seed, default=0, help="the first episode's start")
    parser.add_argument("--save", type=Path, metavar="FILE", help="a new .npz, to use as demos")


def run(args: argparse.Namespace) -> None:
    from otil_ros.demos.npz import write_npz
    from otil_ros.runs.run import Run
    from otil_ros.sim.rollout import evaluate
    from otil_ros.sim.target import target_of

    if args.save and (args.save.exists() or args.save.suffix != ".npz"):
        raise OtilError(f"--save takes the name of a new .npz file, and {args.save} is not one")
    trained = Run(args.folder)
    target = target_of(trained.about)
    trained.policy().require(target.signature)
    evaluation = evaluate(target.env, trained.policy(), args.episodes, args.seed)
    figures = evaluation.as_json()
    lines = [_describe("Policy", figures)]
    if args.save:
        with args.save.open("xb") as file:
            write_npz(file, evaluation.episodes)
    is_tuned = bool(trained.about.get("start"))
    if is_tuned or trained.about["settings"]["clone"]:
        first = evaluate(target.env, trained.policy(0), args.episodes, args.seed).as_json()
        figures["start" if is_tuned else "behaviour_cloning"] = first
        lines.append(_describe("Before fine-tuning" if is_tuned else "Behaviour cloning", first))
    result(args, figures, *lines)


def _describe(name: str, figures: dict[str, Any]) -> str:
    success = f", success {figures['success_rate']:.0%}" if "success_rate" in figures else ""
    return f"{name}: mean return {figures['mean_return']:.1f}{success}"
