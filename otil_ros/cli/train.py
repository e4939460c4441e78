"""Train a policy from demos, in simulation."""

import argparse
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from otil_ros.cli.common import ROBOT_HELP, add_demos, count, result, seed, tell
from otil_ros.errors import OtilError

if TYPE_CHECKING:
    from otil_ros.demos.load import Demos
    from otil_ros.learning.plan import Plan
    from otil_ros.sim.target import Target


def _argument(text: str) -> tuple[str, Any]:
    import yaml

    name, value = text.split("=", 1)
    try:
        return name, float(value) if "e-" in value.lower() else yaml.safe_load(value)
    except (ValueError, yaml.YAMLError):
        return name, value


def configure(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--robot", help=ROBOT_HELP)
    what.add_argument("--env", metavar="ID", help="a Gymnasium task, such as Hopper-v5")
    parser.add_argument(
        "--env-arg",
        type=_argument,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an argument for gymnasium.make",
    )
    add_demos(parser)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="a new folder, or a run to resume"
    )
    parser.add_argument(
        "--algo",
        choices=["pwil", "sqil", "bc", "gail"],
        default="pwil",
        help="bc needs no simulator",
    )
    parser.add_argument("--policy", type=Path, metavar="DIR", help="a run to fine-tune from")
    parser.add_argument("--steps", type=count, default=30_000, help="default: %(default)s")
    parser.add_argument("--seed", type=seed, default=0)
    parser.add_argument("--device", default="cpu", help="a torch device (default: cpu)")


def run(args: argparse.Namespace) -> None:
    from otil_ros.demos.load import load_demos
    from otil_ros.learning.plan import Plan
    from otil_ros.robot.file import load_robot
    from otil_ros.sim.target import GymTarget, RobotTarget

    if args.env_arg and not args.env:
        raise OtilError("--env-arg goes with --env")
    demos = load_demos(args.demos, load_robot(args.robot) if args.robot else None, args.num_demos)
    target = RobotTarget(demos.layout) if demos.layout else GymTarget(args.env, dict(args.env_arg))
    plan = Plan(args.algo, args.set, args.seed, args.device, args.policy)
    taken, report = train(target, demos, args.out, plan, args.steps), args.out / "report.html"
    result(
        args,
        {"out": str(args.out), "steps": taken, "report": str(report)},
        f"Trained for {taken} steps. The run is in {args.out}, and its report is {report}",
    )


def train(target: "Target", demos: "Demos", folder: Path, plan: "Plan", steps: int) -> int:
    """Returns the steps taken."""
    from tqdm import tqdm

    from otil_ros.sim.rollout import Simulator

    tell(*demos.notes)
    source = None if plan.algo == "bc" else Simulator(target.env, plan.seed)

    from otil_ros.learning.session import open_learner  # After the checks: torch is slow to import.
    from otil_ros.report.reporter import reporting

    with (
        closing(open_learner(target, demos, folder, plan)) as learner,
        reporting(learner, target),
    ):
        if learner.taken:
            how = ", with the buffer relabelled" * learner.relabelled
            tell(f"Resuming at step {learner.taken}{how}")
        if source:
            bar = tqdm(
                total=steps, initial=learner.taken, unit="step", desc="Training", mininterval=1
            )
            with bar, closing(learner.train(source, steps)) as progress:
                for taken in progress:
                    bar.update(taken - bar.n)
        return learner.taken
