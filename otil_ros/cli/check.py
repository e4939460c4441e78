"""Check the running robot against its file. Nothing is commanded."""

import argparse
from dataclasses import asdict

from otil_ros.cli.common import add_graph, result, seconds, table
from otil_ros.errors import OtilError


def configure(parser: argparse.ArgumentParser) -> None:
    add_graph(parser)
    parser.add_argument("--seconds", type=seconds, default=2.0, help="time to listen")


def run(args: argparse.Namespace) -> None:
    from otil_ros.live.check import CheckNode
    from otil_ros.ros.base import embedded

    with CheckNode(
        **embedded(args.namespace, robot=args.robot, use_sim_time=args.sim_time)
    ) as node:
        topics = node.topics(args.seconds)
        problems = [f"{t.topic}: {problem}" for t in topics for problem in t.problems]
        problems += node.problems()
    rows = [
        (
            t.topic,
            t.role,
            t.type,
            t.rate,
            "-" if t.age is None else t.age,
            "-" if t.offset is None else t.offset,
            ", ".join(t.nodes) or "-",
        )
        for t in topics
    ]
    result(
        args,
        {"topics": [asdict(topic) for topic in topics], "problems": problems},
        *table(
            ("topic", "role", "type", "rate (Hz)", "age (s)", "clock offset (s)", "nodes"), *rows
        ),
        *(f"Joints on {t.topic}: {', '.join(t.joints)}" for t in topics if t.joints),
        *(f"Images on {t.topic}: {t.size[0]} x {t.size[1]}" for t in topics if t.size),
        *(f"Problem: {problem}" for problem in problems),
        *["The robot fits its file."] * (not problems),
    )
    if problems:
        raise OtilError(f"the robot does not fit its file: {len(problems)} problem(s)")
