"""Times the verbs, whole process, on a small and a large input; and the Gymnasium adapters."""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import gymnasium as gym
import numpy as np
from bags import write
from rig import rig
from rosbags.rosbag2 import StoragePlugin
from tasks import demo_file

from otil_ros import PWIL, LiveEnv, PWILReward
from otil_ros.demos.load import load_demos
from otil_ros.live.demo import private_domain


def row(name: str, *arguments: object, program: str = "-m otil_ros", repeats: int = 1) -> str:
    seconds = []
    for _ in range(repeats):
        start, command = time.monotonic(), [sys.executable, *program.split(), *map(str, arguments)]
        done = subprocess.run(command, check=True, capture_output=True, text=True)
        seconds.append(time.monotonic() - start)
    print(f"| {name} | {min(seconds):.2f} s |", flush=True)
    return done.stdout


def start_up(folder: Path) -> None:
    """Each verb that needs no robot, on an input so small that its start is all of its time."""
    bag, robot, tiny = folder / "tiny", folder / "tiny.yaml", folder / "tiny.npz"
    write(bag, StoragePlugin.MCAP, 1, False)
    robot.write_text(row("`init`, starting", "init", bag, repeats=3))
    row("`inspect`, starting", "inspect", bag, "--robot", robot, "--no-plot", repeats=3)
    row("`score`, starting", "score", bag, "--demos", bag, "--robot", robot, repeats=3)
    rng = np.random.default_rng(0)
    np.savez(tiny, observations=rng.random((2, 21, 3)), actions=rng.random((2, 20, 1)))
    given, run = ["--env", "Pendulum-v1", "--demos", tiny, "--steps", 1], folder / "tiny-run"
    row("`train`, a first step", "train", *given, "--out", run)
    row("`train`, starting on a finished run", "train", *given, "--out", run)
    row("`eval`, starting", "eval", run, "--episodes", 1, repeats=3)
    row("`export`, to ONNX", "export", run, "--out", folder / "tiny.onnx")


def paths(count: int, steps: int, seed: int) -> np.ndarray:
    """Smooth motions of seven joints, each at a pace of its own, with a sensor's noise."""
    rng = np.random.default_rng(seed)
    times = np.linspace(0, 1, steps + 1)[:, None] ** rng.uniform(0.8, 1.2, (count, 1, 1))
    return np.sin(times * np.arange(2, 9)) + rng.normal(0, 1e-3, (count, steps + 1, 7))


def large(folder: Path) -> None:
    first, second, plot = folder / "first.npz", folder / "second.npz", folder / "a.png"
    for seconds in (36, 60, 150):
        for seed, path in enumerate((first, second)):
            np.savez(path, observations=paths(1, 100 * seconds, seed))
        row(f"`score`, {seconds} s at 100 Hz against another", "score", first, "--demos", second)
    many = paths(1000, 100, 0)
    np.savez(first, observations=many, actions=many[:, 1:])
    row("`inspect`, 1,000 demos of 100 steps", "inspect", first, "--plot", plot)
    for number in range(1000):
        shutil.copytree(folder / "tiny", folder / "many" / f"episode_{number:04d}")
    given = [folder / "many", "--robot", folder / "tiny.yaml", "--plot", plot]
    row("`inspect`, 1,000 bags of 1 s at 500 Hz", "inspect", *given)


def verbs(folder: Path) -> None:
    row("`import numpy`", "import numpy", program="-c", repeats=5)
    row("`otil --help`", "--help", repeats=5)
    start_up(folder)
    large(folder)
    for name, seconds in (("10 s", 10), ("5 min", 300)):
        bag, robot = folder / f"bag{seconds}", folder / f"{seconds}.yaml"
        write(bag, StoragePlugin.MCAP, seconds, False)
        robot.write_text(row(f"`init`, {name} at 500 Hz", "init", bag))
        row(f"`inspect`, {name}", "inspect", bag, "--robot", robot, "--plot", folder / "a.png")
        row(f"`score`, {name} against itself", "score", bag, "--demos", bag, "--robot", robot)
    demos = demo_file("jerky/HalfCheetah")
    row("`inspect`, 11 demos of 1,000 steps", "inspect", demos, "--plot", folder / "a.png")
    for count in (1, 11):
        given, out = ["--demos", demos, "--num-demos", count], folder / f"run{count}"
        row(f"`score`, 11 episodes against {count}", "score", demos, *given)
        given += ["--env", "HalfCheetah-v5", "--algo", "bc", "--out", out]
        row(f"`train --algo bc`, {count} demo(s)", "train", *given)
    row("`eval`, 10 episodes", "eval", out)


def step_time(env: gym.Env, steps: int) -> float:
    env.reset(seed=0)
    actions = np.random.default_rng(0).uniform(-0.1, 0.1, (steps, *env.action_space.shape))
    start = time.perf_counter()
    for action in actions:
        env.step(action)
    return (time.perf_counter() - start) / steps


def adapters() -> None:
    atoms = np.vstack([e.atoms for e in load_demos([demo_file("jerky/HalfCheetah")]).episodes])
    env = gym.make("HalfCheetah-v5")
    envs = [env, *(PWILReward(env, PWIL(atoms[:size])) for size in (1000, 11_000))]
    bare, small, large = (1e6 * min(step_time(each, 1000) for _ in range(3)) for each in envs)
    print(f"A HalfCheetah step: {bare:.0f} µs; with PWILReward {small:.0f} and {large:.0f} µs")
    private_domain()
    with rig() as graph:
        graph.start("sim", robot="dock")
        graph.insist("sim/reset")
        row("`check`, listening for 2 s", "check", "--robot", "dock")
        row("`init --live`, listening for 2 s", "init", "--live")
        with closing(LiveEnv("dock", graph.demos("dock"))) as live:
            live.arm()
            print(f"A LiveEnv step at 10 Hz: {1e3 * step_time(live, 50):.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        verbs(Path(scratch))
    adapters()
