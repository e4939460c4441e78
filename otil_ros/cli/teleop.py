"""Drive the robot with the keyboard, a gamepad or a leader arm, and record demos."""

import argparse
import sys
import tempfile
import termios
import tty
from contextlib import ExitStack
from pathlib import Path

from otil_ros.cli.common import add_graph, tell
from otil_ros.errors import OtilError


def configure(parser: argparse.ArgumentParser) -> None:
    add_graph(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="start a recorder, for this folder")
    parser.add_argument(
        "--takeover", action="store_true", help="correct a policy, through the bridge"
    )
    parser.add_argument(
        "--tool",
        nargs="?",
        const="tool",
        metavar="BODY",
        help="move this body or site of sim.model in x, y and z (default: tool), not the joints",
    )
    parser.add_argument(
        "--joy", nargs="?", const="joy", metavar="TOPIC", help="a gamepad's topic (default: joy)"
    )
    parser.add_argument("--leader", metavar="TOPIC", help="the JointState of a leader arm")


def run(args: argparse.Namespace) -> None:
    from otil_ros.live.teleop import Inputs, TeleopNode
    from otil_ros.robot.file import ros_names
    from otil_ros.ros.base import embedded
    from otil_ros.ros.processes import Process

    if not sys.stdin.isatty():
        raise OtilError("teleop reads the keyboard: run it in a terminal")
    for option in ("joy", "leader"):
        if len(ros_names(getattr(args, option) or "", f"--{option}")) > 1:
            raise OtilError(f"--{option} takes one topic")
    inputs = Inputs(args.takeover, args.tool, args.joy, args.leader)
    keyboard, shared = sys.stdin.fileno(), {"robot": args.robot, "use_sim_time": args.sim_time}
    with ExitStack() as stack:
        options = embedded(args.namespace, **shared)
        if args.out:
            log = Path(stack.enter_context(tempfile.TemporaryDirectory()), "recorder.log")
            place = ("-r", f"__ns:={options['namespace']}")
            recorder = Process("recorder", log, *place, out=args.out, **shared)
            stack.callback(recorder.close)
        stack.callback(termios.tcsetattr, keyboard, termios.TCSAFLUSH, termios.tcgetattr(keyboard))
        node = stack.enter_context(TeleopNode(keyboard, tell, inputs, **options))
        tty.setcbreak(keyboard)
        if args.out:
            node.while_alive(recorder)
        node.work_until_signalled()
