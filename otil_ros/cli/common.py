"""Options and output that the verbs share."""

import argparse
import json
import sys
from typing import Any

ROBOT_HELP = "a robot file, or the name of a preset"
DEMOS_HELP = "bags, folders of bags, or .npz files"


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not 1 or more")
    return int(text)


def seed(text: str) -> int:
    if not 0 <= int(text) < 2**31:
        raise argparse.ArgumentTypeError(f"{text} is not from 0 to 2147483647")
    return int(text)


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
        print(line, file=sys.stderr)


def result(args: argparse.Namespace, figures: dict[str, Any], *lines: str) -> None:
    print(json.dumps(figures, indent=2) if args.json else "\n".join(lines))
