"""The tasks that the learning benchmarks run on, each with its demos and its score."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from otil_ros.demos.load import Demos, load_demos
from otil_ros.episodes.episode import Episode, Outcome
from otil_ros.robot.file import load_robot
from otil_ros.robot.layout import Layout
from otil_ros.robot.sampler import Transition
from otil_ros.sim.env import RobotEnv
from otil_ros.sim.operator import scripted_episode
from otil_ros.sim.rollout import Evaluation
from otil_ros.sim.target import GymTarget, RobotTarget, Target

# The returns of a random policy and of the expert.
RETURNS = {
    "smooth/Hopper": (25, 3728),
    "smooth/Walker2d": (2, 5157),
    "smooth/HalfCheetah": (-274, 4156),
    "smooth/Ant": (-55, 4667),
    "jerky/Walker2d": (2, 3903),
    "jerky/HalfCheetah": (-274, 9464),
}
FIRST_START = 2000  # Of an evaluation. The demos' starts are 1000 to 1010.
SHIFT = 6.0  # Metres by which the lander's start is moved: 60% of the way to the edge.


@dataclass
class Task:
    target: Target
    demos: Demos
    score: Callable[[Evaluation], float]
    episodes: int


def demo_file(name: str) -> Path:
    return Path(os.environ["OTIL_TEST_DATA"], "demos", f"{name}-v5.npz")


def make_task(name: str, seed: int) -> Task:
    if name in RETURNS:
        return _locomotion(name)
    return _lander(seed) if name == "lander-shifted" else _robot(name, seed)


def _locomotion(name: str) -> Task:
    random, expert = RETURNS[name]
    arguments = {"include_cfrc_ext_in_observation": False} if name.endswith("Ant") else {}
    return Task(
        GymTarget(f"{name.split('/')[1]}-v5", arguments),
        load_demos([demo_file(name)], count=1),
        lambda result: (float(np.mean(result.returns)) - random) / (expert - random),
        10,
    )


def _robot(name: str, seed: int) -> Task:
    """Ten scripted demos. For `dock-turned` they face the charger, and the base starts at 90°."""

    def layout(yaw: tuple[float, float]) -> Layout:
        robot = load_robot(name.removesuffix("-turned"))
        if name == "dock-turned" and robot.sim:
            robot.sim.start["base.yaw"] = yaw
        return Layout(robot)

    env, starts = RobotEnv(layout((-0.1, 0.1))), range(10_000 + 100 * seed, 10_100 + 100 * seed)
    attempts = (scripted_episode(env, start) for start in starts)
    kept = (episode for episode, succeeded in attempts if succeeded)
    turned = layout((np.pi / 2, np.pi / 2))
    demos = Demos([next(kept) for _ in range(10)], turned)
    return Task(RobotTarget(turned), demos, lambda result: result.success_rate, 50)


class _Shifted(gym.Wrapper[Any, Any, Any, Any]):
    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        self.env.reset(**options)
        world: Any = self.unwrapped
        for body in (world.lander, *world.legs):
            body.position = body.position[0] + SHIFT, body.position[1]
        return self.env.step(0)[0], {}

    def step(self, action: Any) -> Any:
        state, reward, terminated, truncated, _ = self.env.step(action)
        # At rest, which alone pays 100, and between the flags.
        return (
            state,
            reward,
            terminated,
            truncated,
            {"is_success": reward == 100 and abs(state[0]) < 0.2},
        )


def _lander(seed: int) -> Task:
    """Ten landings by Gymnasium's heuristic, from the usual start."""
    from gymnasium.envs.box2d.lunar_lander import LunarLander, heuristic

    if "ShiftedLander-v0" not in gym.registry:
        gym.register("ShiftedLander-v0", lambda: _Shifted(LunarLander()), max_episode_steps=1000)
    env, episodes, start = gym.make("LunarLander-v3"), [], 10_000 + 100 * seed
    while len(episodes) < 10:
        state, steps, done = env.reset(seed=(start := start + 1))[0], [], False
        while not done:
            action = heuristic(env, state)
            after, reward, terminated, truncated, _ = env.step(action)
            steps.append(
                Transition(state.astype(float), np.array([action], float), after.astype(float))
            )
            state, done = after, terminated or truncated
        if reward == 100 and abs(state[0]) < 0.2:
            episodes.append(Episode.of(steps, Outcome.SUCCESS))
    return Task(
        GymTarget("ShiftedLander-v0"), Demos(episodes), lambda result: result.success_rate, 50
    )
