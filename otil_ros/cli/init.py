"""Print a robot file, drafted from a bag or from the running robot."""

import argparse
from pathlib import Path

from otil_ros.cli.common import result, seconds
from otil_ros.errors import readable


def configure(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("bag", nargs="?", metavar="BAG", help="a bag, or a folder of bags")
    source.add_argument("--live", action="store_true", help="listen to the running graph")
    source.add_argument("--preset", metavar="NAME", help="print a preset, to edit a copy")
    parser.add_argument("--namespace", default="", help="with --live: look only in here")
    parser.add_argument("--seconds", type=seconds, default=2.0, help="with --live: time to listen")


def run(args: argparse.Namespace) -> None:
    from otil_ros.demos.draft import Draft
    from otil_ros.demos.fit import draft_from_bags
    from otil_ros.robot.file import find_robot

    if args.preset:
        text = find_robot(args.preset).read_text(encoding="utf-8").rstrip()
    elif args.live:
        from otil_ros.live.survey import survey

        draft = Draft(survey(args.namespace, args.seconds))
        text = draft.text(args.namespace.strip("/") or "robot")
    else:
        text = draft_from_bags([args.bag]).text(readable(Path(args.bag).absolute().stem))
    result(args, {"robot_file": text}, text)
