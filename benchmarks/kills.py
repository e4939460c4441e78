"""Kills a driving bridge with SIGKILL, again and again, and times the stop that the base gets."""

import argparse
import json
import multiprocessing
import os
import random
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry

sys.path.append(str(Path(__file__).parents[1] / "test"))

from rig import Rig, rig
from support import BASE, save_robot, save_run

from otil_ros.errors import OtilError
from otil_ros.nodes import bridge
from otil_ros.ros.domain import isolate

TARGET, GIVE_UP = 0.25, 4.0


class Base:
    """Stands in for a base with no command timeout."""

    def __init__(self, graph: Rig) -> None:
        self.speed, self.stopped_at, self._odom = 0.0, 0.0, Odometry()
        self._out = graph.node.create_publisher(Odometry, "odom", 10)
        graph.node.create_subscription(Twist, "cmd_vel", self._obey, 10)
        graph.node.create_timer(0.04, self._publish)

    def _obey(self, message: Twist) -> None:
        if self.speed and not message.linear.x:
            self.stopped_at = time.monotonic()
        self.speed = message.linear.x

    def _publish(self) -> None:
        self._odom.pose.pose.position.x += 0.04 * self.speed
        self._out.publish(self._odom)


def be_a_bridge(log: Path, arguments: list[str]) -> None:
    os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), sys.stderr.fileno())
    sys.argv = ["bridge_node", "--ros-args", *arguments]
    bridge.main()


def keep_busy() -> None:
    while True:
        pass


def kill_one(graph: Rig, base: Base, settings: list[str], name: str) -> float | None:
    """The seconds from the kill to the stop; None if the bridge was no longer driving."""
    arm = f"arm_{time.monotonic_ns()}"  # DDS lists a killed node's services for 20 s.
    arguments = graph.folder / "bridge.log", [*settings, "-r", f"otil/arm:={arm}"]
    # Forked from a process that has done the imports, a bridge starts at a fraction of the cost.
    process = multiprocessing.Process(target=be_a_bridge, args=arguments)
    process.start()
    try:
        with suppress(OtilError):  # DDS can lose a new service's first answer.
            graph.insist(arm)
        graph.pause(random.uniform(0.15, 0.3))
        if not base.speed:
            return None
        start = time.monotonic()
        os.kill(process.pid, getattr(signal, name))
        try:
            graph.wait(lambda: not base.speed, "a stop", GIVE_UP)
        except OtilError:
            base.speed = 0.0
            return GIVE_UP
        return base.stopped_at - start
    finally:
        process.kill()
        process.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--load", type=int, default=os.cpu_count(), help="busy processes to add")
    parser.add_argument("--command-rate", type=float, default=250)
    parser.add_argument("--signal", choices=["SIGKILL", "SIGSTOP"], default="SIGKILL")
    args = parser.parse_args()
    isolate(100)
    multiprocessing.set_start_method("forkserver")
    multiprocessing.set_forkserver_preload(["__main__", "otil_ros.nodes.bridge", "rig", "support"])
    for _ in range(args.load):
        multiprocessing.Process(target=keep_busy, daemon=True).start()
    seconds: list[float] = []
    with rig() as graph:
        base, robot = Base(graph), BASE | {"command_rate": args.command_rate}
        settings = ["-p", f"robot:={save_robot(graph.folder, robot)}"]
        settings += ["-p", f"policy:={save_run(graph.folder / 'run', robot, [0.5, 0])}"]
        while len(seconds) < args.kills:
            if (taken := kill_one(graph, base, settings, args.signal)) is not None:
                seconds.append(taken)
                print(f"{len(seconds)}: {taken:.3f} s", file=sys.stderr)
    figures = {
        "kills": len(seconds),
        "late": sum(each > TARGET for each in seconds),
        "median": round(float(np.median(seconds)), 4),
        "worst": round(max(seconds), 4),
        "load average": round(os.getloadavg()[0], 1),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
