"""Write demos or a policy's episodes as a LeRobot data set, or a policy as ONNX."""

import argparse
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from otil_ros.cli.common import DEMOS_HELP, ROBOT_HELP, count, path, result, seed, tell
from otil_ros.errors import OtilError

if TYPE_CHECKING:
    from collections.abc import Iterator

    from otil_ros.demos.lerobot.write import Frames
    from otil_ros.demos.load import Demos
    from otil_ros.episodes.episode import Episode
    from otil_ros.vision.frames import Frame

EPISODES, FPS = 10, 30


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=path, metavar="PATH", help=f"a run's folder; or {DEMOS_HELP}"
    )
    parser.add_argument(
        "--out",
        type=path,
        required=True,
        metavar="PATH",
        help="a new folder for a data set, or a new .onnx file for a run's policy",
    )
    parser.add_argument("--robot", help=f"{ROBOT_HELP}; bags need one")
    parser.add_argument("--task", metavar="TEXT", help="what was done (default: the robot's name)")
    parser.add_argument(
        "--episodes",
        type=count,
        metavar="N",
        help=f"of a run's policy, in simulation (default: {EPISODES}); or the first N demos",
    )
    parser.add_argument("--seed", type=seed, default=0, help="a run's first start")
    parser.add_argument(
        "--fps", type=count, help=f"for episodes with no robot file (default: {FPS})"
    )


def run(args: argparse.Namespace) -> None:
    runs = [each for each in args.paths if (each / "run.json").is_file()]
    if runs and len(args.paths) > 1:
        raise OtilError(f"{runs[0]} is a run, which is exported by itself")
    if args.out.suffix.lower() != ".onnx":
        _data_set(args, runs[0] if runs else None)
    elif runs:
        _policy(args, runs[0])
    else:
        raise OtilError(f"ONNX is for a policy, and {args.paths[0]} is not a run's folder")


def _policy(args: argparse.Namespace, folder: Path) -> None:
    from otil_ros.policy.onnx_export import to_onnx
    from otil_ros.runs.run import Run, write_whole

    if args.out.exists():
        raise OtilError(f"{args.out} exists, and a policy is never overwritten: name a new file")
    policy = Run(folder).policy()
    write_whole(args.out, to_onnx(policy))
    if policy.encoder:
        tell("Its `state` has each camera's keypoints. What finds them is not in the file.")
    result(
        args,
        {"out": str(args.out), **policy.signature},
        f"Wrote {args.out}. It has no guard, so whatever runs it must limit its commands.",
    )


def _data_set(args: argparse.Namespace, folder: Path | None) -> None:
    from otil_ros.demos.lerobot.features import Features
    from otil_ros.demos.lerobot.write import require_new, write_lerobot

    require_new(args.out)
    demos, cameras, name, rate = _played(args, folder) if folder else _recorded(args)
    layout = demos.layout
    if layout and args.fps:
        raise OtilError("the robot file sets the rate: leave out --fps")
    features = Features(
        name, layout.robot.rate if layout else args.fps or rate, demos.widths, layout
    )
    write_lerobot(args.out, demos.episodes, features, args.task or name, cameras)
    episodes, frames = len(demos.episodes), sum(map(len, demos.episodes))
    result(
        args,
        {"out": str(args.out), "episodes": episodes, "frames": frames, "fps": features.rate},
        f"Wrote {episodes} episodes, of {frames} frames in all, to {args.out}",
    )


Exported = tuple["Demos", dict[str, "Frames"], str, float]
"""Episodes, their frames by topic, the robot's or task's name, and a rate for want of a layout."""


def _recorded(args: argparse.Namespace) -> Exported:
    from otil_ros.demos.load import load_demos
    from otil_ros.robot.file import load_robot
    from otil_ros.vision.binding import cameras, columns, needs_encoder, with_encoder

    robot = load_robot(args.robot) if args.robot else None
    if robot and needs_encoder(robot):
        from otil_ros.vision.album import Album

        robot = with_encoder(robot, album := Album())
    demos = load_demos(args.paths, robot, args.episodes)
    tell(*demos.notes)
    if not demos.layout:
        return demos, {}, args.paths[0].stem, FPS

    def frames(column: int, episode: "Episode") -> "Iterator[Frame]":
        return (album[number] for number in album.numbers(episode.states[:, column]))

    layout = demos.layout
    seen: dict[str, Frames] = {k: partial(frames, columns(layout, k)[0]) for k in cameras(layout)}
    return demos, seen, demos.layout.robot.name, FPS


def _played(args: argparse.Namespace, folder: Path) -> Exported:
    from otil_ros.demos.load import Demos
    from otil_ros.robot.file import load_robot
    from otil_ros.robot.layout import Layout
    from otil_ros.runs.run import Run
    from otil_ros.sim.rollout import evaluate
    from otil_ros.sim.target import RobotTarget, target_of
    from otil_ros.vision.binding import cameras

    about, policy = Run(folder).about, Run(folder).policy()
    target = (
        RobotTarget(Layout(load_robot(args.robot)))
        if args.robot
        else target_of(about, policy.encoder if "env" in about else None)
    )
    policy.require(target.signature)
    starts = args.episodes or EPISODES, args.seed
    if not isinstance(target, RobotTarget):
        period = getattr(target.env.unwrapped, "dt", 1 / FPS)
        episodes = evaluate(target.env, policy, *starts).episodes
        return Demos(episodes), {}, target.name, round(1 / period)
    if topics := list(cameras(target.layout)):
        from otil_ros.sim.footage import Footage

        footage = Footage(target.env, topics)
        episodes, seen = footage.named(evaluate(footage, policy, *starts).episodes), footage.frames
    else:
        episodes = evaluate(target.env, policy, *starts).episodes
    frames: dict[str, Frames] = {topic: partial(seen, topic) for topic in topics}
    return Demos(episodes, target.layout), frames, target.layout.robot.name, FPS
