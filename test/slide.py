"""A tiny Gymnasium task, and a quick way to train on it."""

from contextlib import closing

import gymnasium as gym
import numpy as np

from otil_ros.demos.load import Demos
from otil_ros.episodes.episode import Episode
from otil_ros.learning.plan import Plan
from otil_ros.learning.session import open_learner
from otil_ros.sim.simulator import Simulator
from otil_ros.sim.target import GymTarget

SMALL = ["hidden=32", "batch=64", "warm_up=100", "averaging=0.02", "clone_updates=300"]
SMALL += ["period=1", "updates_per_step=1", "actor_rate=1e-3"]


class Slide(gym.Env):
    """A point that should slide to 1 and stay there. With `walls`, it ends at 1 and at -0.5."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (1,), np.float64)

    def __init__(self, discrete=False, paid=True, walls=False, drift=0.0):
        self.action_space = gym.spaces.Discrete(3, start=-1) if discrete else gym.spaces.Box(-1, 1)
        self.paid, self.walls, self.drift = paid, walls, drift

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = np.zeros(1)
        return self.x, {}

    def step(self, action):
        self.x = self.x + 0.1 * np.clip(action, -1, 1) + self.drift
        near = abs(self.x[0] - 1) < 0.25
        ended = self.walls and not -0.5 < self.x[0] < 0.95
        return self.x, float(near == self.paid), ended, False, {"is_success": near == self.paid}


gym.register("Slide-v0", Slide, max_episode_steps=25, disable_env_checker=True)


def slide_demo(with_actions=True):
    actions = np.array([[1.0]] * 10 + [[0.0]] * 15)
    states = np.vstack([[0], 0.1 * actions.cumsum(axis=0)])
    return Demos([Episode(states[:-1], actions[:, : int(with_actions)], states[1:])])


def train(folder, steps, *words, demos=None, stop_at=None, **arguments):
    keys = ("algo", "start", "device", "seed")
    plan = Plan(words=[*SMALL, *words], **{k: arguments.pop(k) for k in keys if k in arguments})
    target = GymTarget("Slide-v0", arguments)
    learner = open_learner(target, demos or slide_demo(), folder, plan)
    with (
        closing(learner),
        closing(Simulator(target, learner.agent.objective, 0)) as source,
        closing(learner.train(source, steps)) as progress,
    ):
        for taken in progress:
            if stop_at and taken >= stop_at:
                break
    return learner, target.env
