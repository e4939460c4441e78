"""The tasks that the learning benchmarks run on, each with its demos and its score."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from otil_ros.arrays import Floats
from otil_ros.demos.load import Demos, load_demos
from otil_ros.robot.file import load_robot
from otil_ros.robot.layout import Layout
from otil_ros.robot.spec import Robot
from otil_ros.sim.env import SimEnv
from otil_ros.sim.operator import scripted_episode
from otil_ros.sim.rollout import Evaluation
from otil_ros.sim.target import GymTarget, RobotTarget, Target

# The returns of a random policy and of the expert.
RETURNS = {
    "smooth/Hopper": (25, 3728),
    "smooth/Walker2d": (2, 5157),
    "smooth/HalfCheetah": (-274, 4156),
    "smooth/Ant": (-55, 4667),
    "smooth/Humanoid": (109, 10144),
    "jerky/Walker2d": (2, 3903),
    "jerky/HalfCheetah": (-274, 9464),
}
FIRST_START = 2000  # Of an evaluation. The walkers' demos start from 1000 to 1010.
PICK_SUCCESS = {
    "once": {"cube.z": [0.03, np.inf]},
    "near": {"cube": {"to": [0.20, 0.12], "within": 0.03}},
    "touching": {"cube": "table"},
    "apart": {"cube": "base"},
}


@dataclass
class Task:
    target: Target
    demos: Demos
    score: Callable[[Evaluation], float] = lambda result: result.success_rate
    episodes: int = 100


def data(*parts: str) -> Path:
    return Path(os.environ["OTIL_TEST_DATA"], *parts)


def demo_file(name: str) -> Path:
    return data("demos", f"{name}-v5.npz")


def make_task(name: str, seed: int) -> Task:
    """`name:3` takes three demos."""
    name, _, number = name.partition(":")
    if name in RETURNS:
        return _locomotion(name, int(number or 1))
    if name == "pusht":
        sys.path.append(str(data("demos", "human")))
        demos = load_demos([data("demos", "human", "PushT.npz")])
        return Task(GymTarget("pusht:PushT-v0"), demos, lambda r: float(np.mean(r.returns)))
    if name == "so101":
        demos = load_demos([data("tasks", "so101-pick", "demos")], so101_pick(), int(number or 10))
    else:
        demos = scripted_demos(Layout(load_robot(name)), seed, int(number or 10))
    assert demos.layout
    return Task(RobotTarget(demos.layout), demos)


def so101_pick() -> Robot:
    """The pick on the SO-101's public model, with no weights and with its check."""
    robot = load_robot(data("tasks", "so101-pick", "robot.yaml")).model_dump(exclude_none=True)
    for entry in robot["state"]:
        del entry["weight"]
    return Robot.model_validate(robot | {"success": PICK_SUCCESS})


def scripted_demos(layout: Layout, seed: int, number: int = 10) -> Demos:
    env = SimEnv(layout)
    attempts = (scripted_episode(env, start) for start in count(10_000 + 100 * seed))
    return Demos(list(islice((each for each, succeeded in attempts if succeeded), number)), layout)


def _locomotion(name: str, number: int) -> Task:
    random, expert = RETURNS[name]
    arguments = {"include_cfrc_ext_in_observation": False} if name.endswith("Ant") else {}
    return Task(
        GymTarget(f"{name.split('/')[1]}-v5", arguments),
        load_demos([demo_file(name)], count=number),
        lambda result: (float(np.mean(result.returns)) - random) / (expert - random),
        10,
    )


class _Disturbed(gym.Wrapper[Any, Any, Any, Any]):
    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        self.robot: Any = self.unwrapped
        self.rate, self.steps = round(self.robot.layout.robot.rate), 0
        self.rng = np.random.default_rng(options["seed"])
        return self.env.reset(**options)


class _CubeMoved(_Disturbed):
    """After 1 s, the cube is moved 3 cm in a random direction."""

    def step(self, action: Floats) -> Any:
        if self.steps == self.rate:
            at = self.robot.model.jnt_qposadr[self.robot.model.body("cube").jntadr[0]]
            angle = self.rng.uniform(0, 2 * np.pi)
            self.robot.data.qpos[at : at + 2] += 0.03 * np.cos(angle), 0.03 * np.sin(angle)
        self.steps += 1
        return self.env.step(action)


class _ArmHeld(_Disturbed):
    """For 1 s, from a random time in the first 5 s, the arm keeps its last target."""

    def step(self, action: Floats) -> Any:
        if not self.steps:
            self.first = self.rng.integers(1, 5 * self.rate)
        is_held, self.steps = 0 <= self.steps - self.first < self.rate, self.steps + 1
        return self.env.step(self.robot.guard.last if is_held else action)


DISTURBANCES = {"cube moved": _CubeMoved, "arm held": _ArmHeld}
