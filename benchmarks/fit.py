"""Plants a delay and gains in a simulated stand-in, and has the fit find them in scripted demos.

The demos are recorded as bags, with states at 200 Hz, or taken at the ticks, as a policy's
episodes are. The fit gets the preset's own robot file. One JSON object is printed for each case.
"""

import argparse
import itertools
import json
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from otil_ros.bags.writer import BagWriter
from otil_ros.demos.load import load_demos
from otil_ros.episodes.episode import Episode
from otil_ros.robot.file import load_robot
from otil_ros.robot.layout import Channel, Layout
from otil_ros.robot.sim_spec import RandomiseSpec
from otil_ros.robot.spec import Robot
from otil_ros.sim.env import SimEnv
from otil_ros.sim.fit import fit_simulator
from otil_ros.sim.operator import scripted_episode

STATE_PERIOD = 0.005
EPOCH = 1e9


def stand_in(robot: Robot, gains: float, delay: float, noise: float) -> SimEnv:
    assert robot.sim
    planted = RandomiseSpec.model_validate({"gains": gains, "delay": delay, "noise": noise})
    sim = robot.sim.model_copy(update={"randomise": planted})
    return SimEnv(Layout(robot.model_copy(update={"sim": sim})))


def record(env: SimEnv, seed: int, folder: Path) -> Path:
    """A bag of what passes between the guard and the stand-in during one attempt."""
    world, messages = env.world, []
    command, advance = world.command, world.advance

    def keep(channel: Channel, message: Any, at: float) -> None:
        messages.append((at, f"/{channel.signal.spec.key}", channel.signal.kind.encode(message)))

    def kept_command(channel: Channel, message: Any, at: float) -> None:
        keep(channel, message, at)
        command(channel, message, at)

    def watched_advance(seconds: float) -> None:
        count = round(seconds / STATE_PERIOD)
        for _ in range(count):
            advance(seconds / count)
            for channel, message in world.sense(EPOCH + world.time):
                keep(channel, message, world.time)

    vars(world).update(command=kept_command, advance=watched_advance)
    scripted_episode(env, seed)
    del vars(world)["command"], vars(world)["advance"]
    bag = BagWriter(folder)
    signals = {c.signal.spec.key: c.signal for c in (*env.layout.state, *env.layout.action)}
    for key, signal in signals.items():
        bag.add_topic(f"/{key}", signal.kind.name, signal.kind.definition)
    begun = np.random.default_rng(seed).uniform(0, 1 / env.layout.robot.rate)
    for at, topic, data in sorted(each for each in messages if each[0] >= begun):
        bag.write(topic, round(EPOCH * 1e9) + round(at * 1e9), data)
    bag.close()
    return bag.path


def demos(env: SimEnv, robot: Robot, source: str, seeds: range) -> list[Episode]:
    if source == "ticks":
        return [scripted_episode(env, seed)[0] for seed in seeds]
    with tempfile.TemporaryDirectory() as folder:
        return list(load_demos([record(env, seed, Path(folder)) for seed in seeds], robot).episodes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robots", nargs="+", default=["pick"], help="presets with a `sim.task`")
    parser.add_argument(
        "--planted", nargs="+", default=["0.05,0.1", "0.3,0.04", "1,0"], metavar="GAINS,DELAY"
    )
    parser.add_argument(
        "--sources", nargs="+", choices=["bags", "ticks"], default=["bags", "ticks"]
    )
    parser.add_argument("--noise", type=float, default=0.001, help="of the sensors, in rad or m")
    parser.add_argument("--demos", type=int, default=10)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    for name, planted, source, seed in itertools.product(
        args.robots, args.planted, args.sources, range(args.seeds)
    ):
        robot, (gains, delay) = load_robot(name), map(float, planted.split(","))
        seeds = range(seed * args.demos, (seed + 1) * args.demos)
        episodes = demos(stand_in(robot, gains, delay, args.noise), robot, source, seeds)
        wall, cpu = time.perf_counter(), time.process_time()
        fit = fit_simulator(Layout(robot), episodes)
        row = {"robot": name, "source": source, "seed": seed, "planted": [gains, delay]}
        row["seconds"] = round(time.perf_counter() - wall, 2)
        row["cpu_seconds"] = round(time.process_time() - cpu, 2)
        for key in ("gains", "damping", "joint_friction"):
            row[key] = [round(joint[key], 4) for joint in fit.get("joints", {}).values()]
        row["delay"] = [round(seconds, 4) for seconds in fit.get("delay", {}).values()]
        row |= {key: fit[key] for key in ("before", "after", "skipped") if key in fit}
        print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
