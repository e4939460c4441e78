"""Parses the command line. A verb imports what it needs only when it runs, so help is quick."""

import argparse
import io
import sys
from pathlib import Path

from otil_ros.cli import check, demo, evaluate, export, init, inspect, score, teleop, train
from otil_ros.cli.common import path
from otil_ros.errors import OtilError, explain

_VERBS = {
    "demo": demo,
    "init": init,
    "check": check,
    "teleop": teleop,
    "inspect": inspect,
    "score": score,
    "train": train,
    "eval": evaluate,
    "export": export,
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="otil", description="Imitation learning for ROS 2 robots."
    )
    verbs = parser.add_subparsers(required=True, metavar="VERB")
    for name, verb in _VERBS.items():
        options = verbs.add_parser(name, help=verb.__doc__, description=verb.__doc__)
        options.register("type", Path, path)
        verb.configure(options)
        options.add_argument("--json", action="store_true", help="print the result as JSON")
        options.set_defaults(run=verb.run)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A file's name need not be valid text.
        sys.stdout.reconfigure(errors="backslashreplace")
    args = parser.parse_args(arguments)
    try:
        args.run(args)
    except (OtilError, OSError, ModuleNotFoundError) as error:
        sys.exit(f"error: {explain(error)}")
    except KeyboardInterrupt:
        sys.exit(130)
