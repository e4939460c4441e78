"""Train a policy from demos, in simulation."""

import argparse
import math
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from otil_ros.cli.common import ROBOT_HELP, add_demos, count, path, result, seed, tell
from otil_ros.errors import OtilError

if TYPE_CHECKING:
    from otil_ros.demos.load import Demos
    from otil_ros.learning.learner import Learner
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
        "--out", type=path, required=True, metavar="DIR", help="a new folder, or a run to resume"
    )
    parser.add_argument(
        "--algo",
        choices=["pwil", "sqil", "bc", "gail"],
        default="pwil",
        help="bc needs no simulator",
    )
    parser.add_argument("--policy", type=path, metavar="DIR", help="a run to fine-tune from")
    parser.add_argument("--steps", type=count, help="default: until it has converged")
    parser.add_argument("--seed", type=seed, default=0)
    parser.add_argument("--device", default="cpu", help="a torch device (default: cpu)")


def run(args: argparse.Namespace) -> None:
    from otil_ros.learning.plan import Plan
    from otil_ros.learning.preparation import load_training_demos
    from otil_ros.robot.file import load_robot
    from otil_ros.sim.target import GymTarget, RobotTarget

    if args.env_arg and not args.env:
        raise OtilError("--env-arg goes with --env")
    plan = Plan(args.algo, args.set, args.seed, args.device, args.policy)
    robot = load_robot(args.robot) if args.robot else None
    demos = load_training_demos(args.demos, robot, args.num_demos, args.out, plan)
    target = (
        RobotTarget(demos.layout)
        if demos.layout
        else GymTarget(args.env, dict(args.env_arg), demos.encoder)
    )
    learner, report = train(target, demos, args.out, plan, args.steps), args.out / "report.html"
    result(
        args,
        {
            "out": str(args.out),
            "steps": learner.taken,
            "verdict": learner.verdict,
            "report": str(report),
        },
        f"{learner.verdict}.",
        f"Trained for {learner.taken} steps. The run is in {args.out}, and its report is {report}",
    )


def train(
    target: "Target",
    demos: "Demos",
    folder: Path,
    plan: "Plan",
    steps: int | None = None,
    seconds: float = math.inf,
) -> "Learner":
    """Train in simulation, for `steps` or until it has converged, but for `seconds` at most."""
    from threadpoolctl import threadpool_limits
    from tqdm import tqdm

    from otil_ros.learning.preparation import fitted
    from otil_ros.robot.overrides import split_overrides
    from otil_ros.sim.simulator import Simulator

    deadline = time.monotonic() + seconds
    tell(*demos.notes)
    objective = target.objective(demos, split_overrides(plan.words)[0])
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(1))  # The simulator has the other core.
        source = None
        if plan.algo != "bc":
            target = fitted(target, demos, folder, plan, tell)
            source = stack.enter_context(closing(Simulator(target, objective, plan.seed)))

        from otil_ros.learning.session import open_learner  # After the checks, as torch is slow.
        from otil_ros.report.reporter import reporting

        learner = stack.enter_context(closing(open_learner(target, demos, folder, plan, objective)))
        stack.enter_context(reporting(learner, target))
        if learner.taken:
            how = ", with the buffer relabelled" * learner.relabelled
            tell(f"Resuming at step {learner.taken}{how}")
        if source:
            bar = tqdm(total=steps, initial=learner.taken, unit="step", mininterval=1)
            with bar, closing(learner.train(source, steps)) as progress:
                for taken in progress:
                    bar.set_description(learner.verdict, refresh=False)
                    bar.update(taken - bar.n)
                    if time.monotonic() > deadline:
                        break
        return learner
