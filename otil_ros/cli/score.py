"""Score episodes against demos."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from otil_ros.cli.common import DEMOS_HELP, ROBOT_HELP, add_demos, count, result, table, tell
from otil_ros.errors import OtilError

if TYPE_CHECKING:
    from otil_ros.episodes.episode import Episode
    from otil_ros.rewards.objective import Objective

PLOTTED = 4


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
    parser.add_argument(
        "--plot",
        type=Path,
        nargs="?",
        const=Path("otil-score.png"),
        metavar="FILE",
        help=f"show what the {PLOTTED} lowest episodes were matched to (default: %(const)s)",
    )


def run(args: argparse.Namespace) -> None:
    from otil_ros.demos.load import load_demos
    from otil_ros.rewards.distance import MAX_PAIRS
    from otil_ros.robot.file import load_robot
    from otil_ros.robot.overrides import split_overrides

    if args.robot and args.horizon:
        raise OtilError("the robot file sets the horizon: leave out --horizon")
    reward, _ = split_overrides(args.set, reward_only=True)
    robot = load_robot(args.robot) if args.robot else None
    demos = load_demos(args.demos, robot, args.num_demos)
    robot = demos.layout.robot if demos.layout else None  # With the demos' encoder.
    scored = load_demos(args.paths, robot, as_scored=True, screen=demos.encoder)
    tell(*dict.fromkeys(demos.notes + scored.notes))

    from otil_ros.rewards.objective import Objective  # After the checks: numba is slow to load.

    objective = Objective(demos, args.horizon, reward)
    widths = (demos.widths[0], (scored if objective.state_only else demos).widths[1])
    scored.require(widths, "the demos", with_actions=not objective.state_only)
    rows = _rows(objective, scored.episodes)
    if any(row["wasserstein"] is None for row in rows):
        tell(f"The exact W1 is left out past {MAX_PAIRS:,} pairs of steps; try --set subsample=10")
    if args.plot:
        from otil_ros.report.matches import plot_matches

        lowest = sorted(sorted(range(len(rows)), key=lambda at: rows[at]["return"])[:PLOTTED])
        plot_matches(args.plot, objective, demos, [scored.episodes[at] for at in lowest])
        tell(f"Plot: {args.plot}")
    best = objective.alpha * objective.horizon
    result(
        args,
        {"episodes": rows, "best_return": best, "beta": objective.beta},
        *table(("steps", "return", "greedy cost", "exact W1", "episode"), *map(_cells, rows)),
        f"The best possible return is {best:g}; beta is {objective.beta:g}.",
    )


def _rows(objective: "Objective", episodes: "list[Episode]") -> list[dict[str, Any]]:
    """The exact distances take most of the time, and are found side by side."""
    from otil_ros.rewards.distance import in_threads

    jobs = ((episode, objective.earn(episode), objective.leader) for episode in episodes)
    scores = in_threads(objective.measure, jobs)
    return [{"name": e.name, **score.as_json()} for e, score in zip(episodes, scores, strict=True)]


def _cells(row: dict[str, Any]) -> list[object]:
    exact = "-" if row["wasserstein"] is None else f"{row['wasserstein']:.4f}"
    return [row["steps"], f"{row['return']:.2f}", f"{row['greedy_cost']:.4f}", exact, row["name"]]
