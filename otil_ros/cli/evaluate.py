"""Evaluate a run's policy in simulation, by the task's own measure."""

import argparse
from contextlib import closing
from typing import TYPE_CHECKING, Any

from otil_ros.cli.common import ROBOT_HELP, count, path, result, seed, tell
from otil_ros.errors import OtilError

if TYPE_CHECKING:
    from otil_ros.sim.rollout import Env, Evaluation


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=path, metavar="DIR", help="a run's folder")
    parser.add_argument("--robot", help=f"{ROBOT_HELP} (default: the one that it was trained with)")
    parser.add_argument("--episodes", type=count, default=10, metavar="N")
    parser.add_argument("--seed", type=seed, default=0, help="the first episode's start")
    parser.add_argument("--save", type=path, metavar="FILE", help="a new .npz, to use as demos")
    parser.add_argument("--view", action="store_true", help="watch in MuJoCo's viewer")


def run(args: argparse.Namespace) -> None:
    from otil_ros.demos.npz import write_npz
    from otil_ros.policy.lerobot_checkpoint import find_checkpoint

    if args.save and (args.save.exists() or args.save.suffix != ".npz"):
        raise OtilError(f"--save takes the name of a new .npz file, and {args.save} is not one")
    (_, name, ours), *first = _lerobot(args) if find_checkpoint(args.folder) else _ours(args)
    figures = ours.as_json()
    lines = [_describe(name, figures)]
    for key, name, other in first:
        figures[key] = other.as_json()
        lines.append(_describe(name, figures[key]))
    if not (ours.successes or any(ours.returns)):
        lines.append("To measure a robot's task, give `success` in its file, and that as --robot.")
    if args.save:
        with args.save.open("xb") as file:
            write_npz(file, ours.episodes)
    result(args, figures, *lines)


def _ours(args: argparse.Namespace) -> list[tuple[str, str, "Evaluation"]]:
    """The delivered policy, and then the one that the run started from."""
    from otil_ros.robot.file import load_robot
    from otil_ros.robot.layout import Layout
    from otil_ros.runs.run import Run
    from otil_ros.sim.observation import prepare_evaluation
    from otil_ros.sim.rollout import evaluate
    from otil_ros.sim.target import RobotTarget, target_of

    trained = Run(args.folder)
    about, policies = trained.about, [("", "Policy", trained.policy())]
    if about.get("start"):
        policies.append(("start", "Before fine-tuning", trained.policy(0)))
    elif about["settings"]["clone"]:
        policies.append(("behaviour_cloning", "Behaviour cloning", trained.policy(0)))
    encoder = policies[0][2].encoder
    target = (
        RobotTarget(Layout(load_robot(args.robot))) if args.robot else target_of(about, encoder)
    )
    policies[0][2].require(target.signature)
    tell(*prepare_evaluation(target.env))
    with closing(_shown(target.env, args)) as env:
        return [(k, n, evaluate(env, each, args.episodes, args.seed)) for k, n, each in policies]


def _lerobot(args: argparse.Namespace) -> list[tuple[str, str, "Evaluation"]]:
    from otil_ros.policy.lerobot_player import LeRobotPlayer
    from otil_ros.sim.env import SimEnv
    from otil_ros.sim.rollout import evaluate

    if not args.robot:
        raise OtilError(f"{args.folder} is a LeRobot policy, and needs --robot")
    env = SimEnv(args.robot)
    player = LeRobotPlayer(args.folder, env.layout)
    with closing(player), closing(_shown(env, args)) as shown:
        return [("", "Policy", evaluate(shown, player, args.episodes, args.seed))]


def _shown(env: "Env", args: argparse.Namespace) -> "Env":
    if not args.view:
        return env
    from otil_ros.sim.viewer import Viewed

    return Viewed(env)


def _describe(name: str, figures: dict[str, Any]) -> str:
    success = f", success {figures['success_rate']:.0%}" if "success_rate" in figures else ""
    return f"{name}: mean return {figures['mean_return']:.1f}{success}"
