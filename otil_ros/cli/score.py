"""Score episodes against demos."""

import argparse
from typing import Any

from otil_ros.cli.common import DEMOS_HELP, ROBOT_HELP, add_demos, count, result, tell
from otil_ros.errors import OtilError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help=f"the episodes: {DEMOS_HELP}")
    add_demos(parser)
    parser.add_argument("--robot", help=f"{ROBOT_HELP}; bags need one")
    parser.add_argument(
        "--horizon",
        type=count,
        metavar="T",
        help="steps, with no --robot (default: the longest demo)",
    )


def run(args: argparse.Namespace) -> None:
    from otil_ros.demos.load import load_demos
    from otil_ros.demos.objective import Objective
    from otil_ros.robot.file import load_robot
    from otil_ros.robot.overrides import split_overrides

    if args.robot and args.horizon:
        raise OtilError("the robot file sets the horizon: leave out --horizon")
    reward, _ = split_overrides(args.set)
    if unknown := [
        word for word in args.set if "=" in word and word.partition("=")[0] not in reward
    ]:
        raise OtilError(f"{unknown[0]} is not a setting of the reward")
    robot = load_robot(args.robot) if args.robot else None
    demos = load_demos(args.demos, robot, args.num_demos)
    scored = load_demos(args.paths, robot, as_scored=True)
    tell(*dict.fromkeys(demos.notes + scored.notes))
    objective = Objective(demos, args.horizon, reward)
    if objective.state_only:
        scored.require((demos.widths[0], scored.widths[1]), "the demos")
    elif scored.widths != demos.widths:
        raise OtilError(
            f"{scored.episodes[0].name} has states and actions of width {scored.widths}, "
            f"and the demos {demos.widths}"
        )
    rows: list[dict[str, Any]] = [
        {"name": episode.name, **objective.score(episode).as_json()} for episode in scored.episodes
    ]
    best = objective.alpha * objective.horizon
    result(
        args,
        {"episodes": rows, "best_return": best, "beta": objective.beta},
        f"{'steps':>6} {'return':>10} {'greedy cost':>12} {'exact W1':>9}  episode",
        *(
            "{steps:6} {return:10.2f} {greedy_cost:12.4f} {wasserstein:9.4f}  {name}".format(**row)
            for row in rows
        ),
        f"The best possible return is {best:g}; beta is {objective.beta:g}.",
    )
