"""Options and output that the verbs share."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from otil_ros.errors import readable

ROBOT_HELP = "a robot file, or the name of a preset"
DEMOS_HELP = "bags, .npz files, LeRobot or Minari data sets, or folders of them"


def path(text: str) -> Path:
    """A shell leaves the `~` of `--out=~/run` alone."""
    return Path(os.path.expanduser(text))


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not 1 or more")
    return int(text)


def seed(text: str) -> int:
    if not 0 <= int(text) < 2**31:
        raise argparse.ArgumentTypeError(f"{text} is not from 0 to 2147483647")
    return int(text)


def seconds(text: str) -> float:
    if not 0 < float(text) <= 600:
        raise argparse.ArgumentTypeError(f"{text} is not above 0 and up to 600")
    return float(text)


def add_graph(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--robot", required=True, help=ROBOT_HELP)
    parser.add_argument("--namespace", default="", help="the namespace of the robot's topics")
    parser.add_argument("--sim-time", action="store_true", help="follow /clock")


def add_demos(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--demos", nargs="+", required=True, metavar="PATH", help=DEMOS_HELP)
    parser.add_argument("--num-demos", type=count, metavar="N", help="use only the first N")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="change a setting; `--set paper` takes the PWIL paper's",
    )


def tell(*lines: str) -> None:
    """Progress and notes go to standard error, so that `--json` stays clean."""
    for line in lines:
        print(readable(line), file=sys.stderr)


def table(*rows: Sequence[object]) -> list[str]:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def result(args: argparse.Namespace, figures: dict[str, Any], *lines: str) -> None:
    print(json.dumps(figures, indent=2) if args.json else "\n".join(lines))
