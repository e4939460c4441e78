"""Runs nodes as separate processes on localhost, for the benchmarks that use topics."""

import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor

from otil_ros.demos.npz import write_npz
from otil_ros.robot.file import load_robot
from otil_ros.robot.layout import Layout
from otil_ros.ros.base import embedded
from otil_ros.ros.processes import Caller, Process
from otil_ros.sim.env import SimEnv
from otil_ros.sim.operator import scripted_episode


class Rig(Caller):
    def __init__(self, folder: Path, stack: ExitStack) -> None:
        options = embedded()
        self.folder, self.node = folder, rclpy.create_node("benchmark", **options)
        executor = SingleThreadedExecutor(context=options["context"])
        executor.add_node(self.node)
        stack.callback(options["context"].try_shutdown)
        stack.callback(self.node.destroy_node)
        stack.callback(self.end_all)
        super().__init__(self.node, lambda: executor.spin_once(0.05))
        self.figures: dict[str, dict[str, str]] = {}
        self.rearmed = 0
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._note, 20)

    def _note(self, message: Any) -> None:
        for status in message.status:
            values = {pair.key: pair.value for pair in status.values}
            self.figures[status.name.strip("/")] = values | {"message": status.message}

    def start(self, node: str, *ros_args: str, **parameters: Any) -> Process:
        self.processes.append(Process(node, self.folder / f"{node}.log", *ros_args, **parameters))
        return self.processes[-1]

    def end_all(self) -> None:
        while self.processes:
            self.processes.pop().close()
        self.figures.clear()

    def keep_armed(self, done: Callable[[], object], namespace: str = "") -> None:
        """Arm again whenever a stall of this machine disarms the bridge, as an operator would."""
        self.insist(f"{namespace}otil/arm")
        while not done():
            self.pause(0.5)
            if (
                self.figures.get(f"{namespace}bridge_node", {}).get("armed") == "False"
                and not done()
            ):
                self.rearmed += self.call(f"{namespace}otil/arm")[0]

    def robot(self, preset: str, sim: dict[str, Any] | None = None, **keys: Any) -> Path:
        """A preset with some keys replaced."""
        robot = json.loads(load_robot(preset).model_dump_json(exclude_none=True)) | keys
        robot["sim"] |= sim or {}
        path = self.folder / f"{preset}{len(list(self.folder.glob('*.yaml')))}.yaml"
        path.write_text(yaml.safe_dump(robot))
        return path

    def demos(self, robot: str | Path) -> Path:
        """Ten scripted demos, made with no ROS."""
        env, path = SimEnv(Layout(load_robot(robot))), self.folder / "demos.npz"
        with path.open("wb") as file:
            write_npz(file, [scripted_episode(env, seed)[0] for seed in range(10)])
        return path


@contextmanager
def rig() -> Iterator[Rig]:
    with ExitStack() as stack:
        yield Rig(Path(stack.enter_context(tempfile.TemporaryDirectory())), stack)


def megabytes(process: Process, kind: str = "VmRSS") -> float:
    """Resident memory; or with `RssAnon`, only the part that no file holds."""
    status = Path(f"/proc/{process.popen.pid}/status").read_text()
    return int(status.split(f"{kind}:")[1].split()[0]) * 1024 / 1e6


def cpu_seconds(pid: int) -> float:
    tasks = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return float(np.sum([int(path.read_text().split()[0]) for path in tasks]) / 1e9)
