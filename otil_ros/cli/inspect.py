"""Summarise and plot demos."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from otil_ros.cli.common import DEMOS_HELP, ROBOT_HELP, result, table, tell
from otil_ros.errors import OtilError, explain

if TYPE_CHECKING:
    from otil_ros.demos.load import Demos
    from otil_ros.demos.sources import Source
    from otil_ros.rewards.compare import Comparison

PLOT = Path("otil-inspect.png")
NAMED = 5


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help=DEMOS_HELP)
    parser.add_argument("--robot", help=f"{ROBOT_HELP} (default: drafted from the first bag)")
    plot = parser.add_mutually_exclusive_group()
    plot.add_argument("--plot", type=Path, default=PLOT, metavar="FILE", help=f"default: {PLOT}")
    plot.add_argument("--no-plot", action="store_const", const=None, dest="plot")


def run(args: argparse.Namespace) -> None:
    from otil_ros.demos.draft import NoState
    from otil_ros.demos.fit import draft_from_bags
    from otil_ros.demos.load import load_demos
    from otil_ros.demos.sources import find_sources
    from otil_ros.rewards.compare import compare
    from otil_ros.robot.file import load_robot, validated
    from otil_ros.robot.spec import Robot

    robot = load_robot(args.robot) if args.robot else None
    sources = find_sources(args.paths)
    if not robot and any(source.kind in ("bag", "lerobot") for source in sources):
        try:
            robot = validated(Robot, draft_from_bags(args.paths).robot(), "the draft")
        except NoState as error:
            tell(f"No episodes: {error}")
            empty: dict[str, Any] = {"state_names": [], "action_names": [], "episodes": []}
            bags = _bags(sources)
            result(args, empty | {"bags": bags}, *_topic_lines(bags))
            return
        tell("With no --robot, the signals are those that `otil init` would draft.")
    demos = load_demos(args.paths, robot)
    comparison = compare(demos)
    episodes, odd = _episodes(demos, comparison), comparison.odd_one
    plot = _plot(args.plot, demos, comparison)
    bags = _bags(sources if args.json else [] if args.robot else sources[:1])
    pairs = comparison.distances.tolist() if args.json else []
    result(
        args,
        {
            **dict(zip(("state_names", "action_names"), demos.names, strict=True)),
            "episodes": episodes,
            "distances": [[d if d >= 0 else None for d in row] for row in pairs],
            "distance_steps": comparison.steps,
            "odd_one_out": None if odd is None else episodes[odd]["name"],
            "odd_ones_out": [episodes[at]["name"] for at in comparison.odd_ones],
            "notes": demos.notes,
            "bags": bags,
            "plot": plot,
        },
        *_topic_lines(bags[:1] if not args.robot else []),
        *_episode_lines(episodes),
        *demos.notes,
        *_comparison_lines(comparison, episodes),
        *[f"Plot: {plot}"] * bool(plot),
    )


def _bags(sources: list["Source"]) -> list[dict[str, Any]]:
    from contextlib import suppress

    from otil_ros.bags.storage import Unreadable, open_bag

    bags = []
    for source in sources:
        if source.kind == "bag":
            topics = {}
            with suppress(Unreadable), open_bag(source.files) as bag:
                topics = {
                    n: {"type": t.type, "messages": len(t.times)} for n, t in bag.topics.items()
                }
            count = sum(len(topic.times) for topic in bag.topics.values()) if topics else 0
            bags.append({"name": source.name, "messages": count, "topics": topics})
    return bags


def _topic_lines(bags: list[dict[str, Any]]) -> list[str]:
    lines = []
    for bag in bags:
        rows = [(name, t["type"], t["messages"]) for name, t in bag["topics"].items()]
        lines += [f"{bag['name']}: {bag['messages']} messages"]
        lines += [*table(("topic", "type", "messages"), *rows), ""]
    return lines


def _episodes(demos: "Demos", comparison: "Comparison") -> list[dict[str, Any]]:
    import numpy as np

    from otil_ros.rewards.distance import CONSTANT
    from otil_ros.robot.coordinate import Kind

    names = np.array([name for each in demos.names for name in each])
    is_used = np.ones(len(names), bool)  # A camera has keypoints to spare, which stay zero.
    for at, coordinate in enumerate(demos.layout.state_coordinates if demos.layout else []):
        if coordinate.kind is Kind.KEYPOINT:
            is_used[at] = any(each.states[:, at].any() for each in demos.episodes)
    return [
        {
            "name": episode.name,
            "steps": len(episode),
            "seconds": len(episode) / demos.layout.robot.rate if demos.layout else None,
            "start": episode.timeline and episode.timeline.start,
            "rates": episode.timeline.rates if episode.timeline else {},
            "gaps": episode.timeline.gaps if episode.timeline else {},
            "constant": names[is_used & (np.ptp(episode.atoms, axis=0) < CONSTANT)].tolist(),
            "distance": float(distance),
        }
        for episode, distance in zip(demos.episodes, comparison.typical, strict=True)
    ]


def _episode_lines(episodes: list[dict[str, Any]]) -> list[str]:
    topics = list(dict.fromkeys(topic for episode in episodes for topic in episode["rates"]))
    head = ["", "episode", "steps", "seconds", *(f"{t} Hz (gap)" for t in topics), "W1", "constant"]
    rows = [
        [
            number,
            e["name"],
            e["steps"],
            "-" if e["seconds"] is None else f"{e['seconds']:.1f}",
            *(f"{e['rates'][t]:.1f} ({e['gaps'][t]:.2f} s)" if e["rates"] else "-" for t in topics),
            f"{e['distance']:.2f}" if len(episodes) > 1 else "-",
            ", ".join(e["constant"]) or "-",
        ]
        for number, e in enumerate(episodes)
    ]
    return table(head, *rows)


def _comparison_lines(comparison: "Comparison", episodes: list[dict[str, Any]]) -> list[str]:
    if len(episodes) < 2:
        return []
    thinned = f", on {comparison.steps} evenly spaced steps of each" if comparison.steps else ""
    odd = [episodes[at]["name"] for at in comparison.odd_ones]
    others = f"; then {', '.join(odd[1:NAMED])}" * (len(odd) > 1)
    others += f", and {len(odd) - NAMED} more" * (len(odd) > NAMED)
    return [
        f"W1 is the median Wasserstein distance to the other demos{thinned}.",
        f"The odd one out is {odd[0]}{others}" if odd else "No demo stands out.",
    ]


def _plot(path: Path | None, demos: "Demos", comparison: "Comparison") -> str | None:
    if path is None:
        return None
    from otil_ros.report.signals import plot_signals

    try:
        plot_signals(path, demos, comparison)
    except OSError as error:
        if path is not PLOT:
            raise OtilError(explain(error)) from error
        tell(f"No plot: {explain(error)}; name a file with --plot")
        return None
    return str(path)
