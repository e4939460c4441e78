"""Trains on Gymnasium tasks from their images, and prints one JSON line for each run.

`CarRacing` repeats the SQIL paper's experiment: a scripted driver starts along the road, and the
learner at 90 degrees to it. It needs Box2D. `Pong` and `Breakout` read `OTIL_TEST_DATA`.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from otil_ros.cli.train import train
from otil_ros.demos.load import load_demos
from otil_ros.learning.plan import Plan
from otil_ros.runs.run import Run
from otil_ros.sim.rollout import evaluate
from otil_ros.sim.target import GymTarget

FIRST_START = 2000
REPEAT, STEPS = 4, 250  # Frames for each action, and actions in an episode: the usual 1000 frames.
NOTHING, RIGHT, LEFT, GAS, BRAKE = range(5)


class Racing(gym.Wrapper[Any, Any, Any, Any]):
    """CarRacing with discrete actions, started at `turn` degrees to the road."""

    def __init__(self, turn: float = 0.0) -> None:
        from gymnasium.envs.box2d.car_racing import CarRacing

        super().__init__(CarRacing(continuous=False))
        self._turn = np.radians(turn)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        from gymnasium.envs.box2d.car_dynamics import Car

        self.env.reset(seed=seed)
        world: Any = self.env.unwrapped
        heading, x, y = world.track[0][1:4]
        world.car.destroy()
        world.car = Car(world.world, heading + self._turn * world.np_random.choice([-1, 1]), x, y)
        world.t = 1.0  # The picture has zoomed in.
        return world.step(None)[0], {}

    def step(self, action: Any) -> Any:
        world: Any = self.env.unwrapped
        total, draw = 0.0, world._render
        for frame in range(REPEAT):
            world._render = draw if frame == REPEAT - 1 else lambda mode: world.state
            state, reward, terminated, truncated, _ = world.step(np.int64(action))
            total += reward
            if terminated or truncated:
                break
        del world._render
        return state, total, terminated, truncated, {}


def drive(world: Any) -> int:
    """Steer for a point ahead on the road, and slow down for bends."""
    hull, road = world.car.hull, np.array([tile[2:4] for tile in world.track])
    nearest = np.linalg.norm(road - hull.position, axis=1).argmin()
    speed = np.hypot(*hull.linearVelocity)

    def bearing(tiles: int) -> float:
        x, y = hull.GetLocalPoint(tuple(road[(nearest + tiles) % len(road)]))
        return float(np.arctan2(-x, y))

    error = bearing(3 + int(speed / 25)) - 0.08 * hull.angularVelocity
    wanted = 58 - 26 * min(max(abs(bearing(7)), abs(bearing(11))) / 0.5, 1)
    if speed > wanted + 10:
        return BRAKE
    if abs(error) > 0.1 and speed > 12:
        return LEFT if error > 0 else RIGHT
    return GAS if speed < wanted else NOTHING


def record(path: Path, count: int) -> float:
    """Save the driver's episodes, and return their mean return."""
    env, frames, finals, actions, ends, total = gym.make("Racing-v0"), [], [], [], [], 0.0
    for seed in range(count):
        frame, done = env.reset(seed=seed)[0], False
        while not done:
            frames.append(frame)
            actions.append(drive(env.unwrapped))
            frame, reward, terminated, truncated, _ = env.step(actions[-1])
            ends.append(done := terminated or truncated)
            total += float(reward)
        finals.append(frame)
    arrays: Any = {"observations": frames, "final_observations": finals, "actions": actions}
    np.savez_compressed(path, timeouts=ends, **arrays)
    return total / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["CarRacing", "Pong", "Breakout"])
    parser.add_argument("--algos", nargs="+", default=["bc", "sqil"])
    parser.add_argument("--minutes", type=float, default=20, help="for each run")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--starts", type=int, default=10)
    parser.add_argument("--demos", type=int, default=20, help="of the scripted driver")
    parser.add_argument("--set", action="append", default=[])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        about: dict[str, Any] = {"task": args.task}
        if args.task == "CarRacing":
            gym.register("Racing-v0", Racing, max_episode_steps=STEPS)
            about["driver"] = record(path := Path(scratch, "driver.npz"), args.demos)
            name, arguments = "Racing-v0", {"turn": 90}
        else:
            path = Path(os.environ["OTIL_TEST_DATA"], "demos", "pixels", f"{args.task}.npz")
            name = f"ALE/{args.task}-v5"
            arguments = {"repeat_action_probability": 0, "max_episode_steps": 3000}
        demos = load_demos([path])
        for algo, seed in ((algo, seed) for algo in args.algos for seed in args.seeds):
            folder = Path(scratch, f"{algo}{seed}")
            target, plan = GymTarget(name, arguments, demos.encoder), Plan(algo, args.set, seed)
            learner = train(target, demos, folder, plan, 10**7, 60 * args.minutes)
            result = evaluate(target.env, Run(folder).policy(), args.starts, FIRST_START).as_json()
            print(
                json.dumps(about | {"algo": algo, "seed": seed, "steps": learner.taken} | result),
                flush=True,
            )


if __name__ == "__main__":
    main()
