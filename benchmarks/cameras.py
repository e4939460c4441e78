"""Learning from simulated cameras, and what they cost. Each part prints JSON lines."""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from scenes import camera_robot, record, unseen

from otil_ros.bags.storage import open_bag
from otil_ros.cli.train import train
from otil_ros.demos.load import load_demos
from otil_ros.demos.sources import find_sources
from otil_ros.learning.plan import Plan
from otil_ros.robot.file import load_robot
from otil_ros.robot.messages import set_time
from otil_ros.robot.signals.camera import COMPRESSED, IMAGE
from otil_ros.runs.run import Run
from otil_ros.sim.env import SimEnv
from otil_ros.sim.rollout import evaluate
from otil_ros.sim.target import RobotTarget
from otil_ros.vision.binding import cameras, encoder_of
from otil_ros.vision.watch import sighting

FIRST_START = 1_000_000
SMALL, LARGE = (320, 240), (640, 480)


def say(**figures: Any) -> None:
    print(json.dumps(figures), flush=True)


def cloned(robot: Path, folder: Path, count: int) -> RobotTarget:
    """Leaves `demos` and `run` in the folder."""
    record(load_robot(robot), folder / "demos", count)
    demos = load_demos([folder / "demos"], load_robot(robot))
    assert demos.layout
    train(target := RobotTarget(demos.layout), demos, folder / "run", Plan("bc"))
    return target


def learning(args: argparse.Namespace, scratch: Path) -> None:
    """Training has the plain model. The demos and the test are rendered in the named scene."""
    for task, scene, seed in (
        (t, s, n) for t in args.tasks for s in args.scenes for n in args.seeds
    ):
        plain = camera_robot(task, folder := scratch / f"{task}-{scene}-{seed}", SMALL)
        real = plain if scene == "plain" else unseen(plain, seed, scene == "twin")
        record(load_robot(real), folder / "demos", 10, 1000 * seed)
        start = time.monotonic()
        demos = load_demos([folder / "demos"], load_robot(plain))
        assert demos.layout
        left = 60 * args.minutes - (time.monotonic() - start)
        plan = Plan(args.algo, args.set, seed)
        learner = train(RobotTarget(demos.layout), demos, folder / "run", plan, args.steps, left)
        figures = {"seconds": round(time.monotonic() - start), "steps": learner.taken}
        for name, which in {"success": -1, "clone": 0}.items():
            policy = Run(folder / "run").policy(which)
            figures[name] = evaluate(SimEnv(real), policy, args.starts, FIRST_START).success_rate
        say(task=task, scene=scene, seed=seed, **figures)


def encoding(args: argparse.Namespace, scratch: Path) -> None:
    """From a 640 x 480 message's bytes to its numbers, in this process, on one thread."""
    import cv2

    cv2.setNumThreads(1)
    robot = camera_robot("pick", scratch, LARGE, IMAGE if args.raw else COMPRESSED)
    record(load_robot(robot), scratch / "demos", 5)
    layout = load_demos([scratch / "demos"], load_robot(robot)).layout
    encoder = encoder_of(layout)
    assert layout
    assert encoder
    with open_bag(find_sources([scratch / "demos"])[0].files) as bag:
        for key, camera in cameras(layout).items():
            seconds = []
            for data in map(bag.topics[f"/{key}"].fetch, range(100)):
                start = time.process_time()
                sighting(encoder.views[key], camera.kind.decode(data))
                seconds.append(time.process_time() - start)
            say(camera=key, median_ms=1e3 * np.median(seconds), worst_ms=1e3 * max(seconds))


def live(args: argparse.Namespace, scratch: Path) -> None:
    """Two raw 640 x 480 cameras at 30 Hz. The bridge, its encoder and the recorder share a core."""
    from rig import rig
    from std_msgs.msg import Float64MultiArray
    from std_srvs.srv import Trigger

    from otil_ros.live.demo import private_domain
    from otil_ros.robot.signals.joints import JointState
    from otil_ros.ros.interfaces import ros_class

    private_domain()
    layout = cloned(robot := camera_robot("pick", scratch, LARGE, IMAGE), scratch, 5).layout
    with open_bag(find_sources([scratch / "demos"])[0].files) as bag:
        first = {
            c.signal: [
                c.signal.kind.decode(bag.topics[f"/{c.signal.spec.key}"].fetch(n)) for n in (0, 1)
            ]
            for c in layout.state
        }
    with rig() as graph:
        node, sent, steps = graph.node, [0], []
        out = {
            signal: node.create_publisher(ros_class(signal.spec.type), signal.spec.topic, 10)
            for signal in first
        }
        joints = next(signal for signal in first if isinstance(signal, JointState))

        def publish(signals: list[Any], turn: int) -> None:
            for signal in signals:
                set_time(first[signal][turn].header.stamp, time.time())
                out[signal].publish(signal.kind.encode(first[signal][turn]))

        def frames() -> None:
            sent[0] += 1
            for camera in cameras(layout).values():
                first[camera][sent[0] % 2].header.frame_id = str(sent[0])
            publish(list(cameras(layout).values()), sent[0] % 2)

        def obey(command: Any) -> None:
            first[joints][0].position = np.array(command.data)

        node.create_timer(1 / 30, frames)
        node.create_timer(0.02, lambda: publish([joints], 0))
        node.create_subscription(Float64MultiArray, layout.action[0].topic, obey, 10)
        node.create_subscription(
            Float64MultiArray, "otil/step", lambda s: steps.append(s.data[:4]), 1000
        )
        graph.node.create_service(
            Trigger, "sim/reset", lambda _, done: setattr(done, "success", True) or done
        )
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, cores[:1])
        graph.start("bridge", robot=robot, policy=scratch / "run")
        graph.start("recorder", robot=robot, out=scratch / "bags")
        os.sched_setaffinity(0, cores[-1:])
        graph.insist("otil/record/start")
        end = time.monotonic() + args.seconds
        graph.keep_armed(lambda: time.monotonic() > end)
        graph.insist("otil/record/stop")
        delays = {k: v for k, v in graph.figures["otil_cameras_bridge_node"].items() if "ms" in k}
    episodes, indices, stamps, outcomes = np.array(steps).T
    offsets = stamps - indices / layout.robot.rate
    parts = [offsets[(episodes == each) & (outcomes == 0)] for each in np.unique(episodes)]
    late = np.concatenate([part - part.min() for part in parts if len(part)])
    missing = 0
    with open_bag(find_sources([scratch / "bags"])[0].files) as bag:
        for key, camera in cameras(layout).items():
            topic = bag.topics[f"/{key}"]
            numbers = [
                int(camera.kind.decode(topic.fetch(n)).header.frame_id)
                for n in range(len(topic.times))
            ]
            missing += max(numbers) - min(numbers) + 1 - len(numbers)
    say(
        ticks=len(late),
        within_2_ms=np.mean(late <= 0.002),
        frames=2 * len(numbers),
        missing=missing,
        **delays,
    )


def memory(args: argparse.Namespace, scratch: Path) -> None:
    """The peak of `otil train` on 50 demos with two 640 x 480 cameras."""
    robot = camera_robot("pick", scratch, LARGE, IMAGE if args.raw else COMPRESSED)
    record(load_robot(robot), scratch / "demos", args.demos)
    command = ["train", "--robot", robot, "--demos", scratch / "demos", "--out", scratch / "run"]
    command += ["--steps", args.steps or 20_000]
    subprocess.run([sys.executable, "-m", "otil_ros", *map(str, command)], check=True)
    say(
        demos=args.demos,
        largest_process_mb=resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3,
    )


def main() -> None:
    parts = {part.__name__: part for part in (learning, encoding, live, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=list(parts))
    parser.add_argument("--tasks", nargs="+", default=["push", "pick"], help="or stack, drawer")
    parser.add_argument("--scenes", nargs="+", default=["plain", "unseen"], help="or twin")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--starts", type=int, default=50)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--algo", default="pwil")
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--demos", type=int, default=50, help="for `memory`")
    parser.add_argument("--seconds", type=float, default=60, help="for `live`; 55 MB of disk each")
    parser.add_argument("--raw", action="store_true", help="rgb8 in place of JPEG")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts[args.part](args, Path(scratch))


if __name__ == "__main__":
    main()
