"""PWIL as a Gymnasium wrapper, so that any RL library can be the learner."""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

from otil_ros.errors import OtilError
from otil_ros.rewards.pwil import PWIL


class PWILReward(gym.Wrapper[Any, Any, Any, Any]):
    """Swaps the task's reward for PWIL's, and truncates the episode at PWIL's horizon.

    The atoms are an observation joined with the action that answers it, or observations alone.
    """

    def __init__(self, env: gym.Env[Any, Any], pwil: PWIL) -> None:
        super().__init__(env)
        state = gym.spaces.flatdim(env.observation_space)
        both = state + gym.spaces.flatdim(env.action_space)
        if pwil.width not in (state, both):
            raise OtilError(
                f"the atoms have width {pwil.width}; this environment needs {both}, "
                f"or {state} for states alone"
            )
        self.pwil = pwil

    def reset(self, **kwargs: Any) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(**kwargs)
        self._state = gym.spaces.flatten(self.observation_space, observation)
        self.pwil.reset()
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, _, terminated, truncated, info = self.env.step(action)
        atom = np.concatenate([self._state, gym.spaces.flatten(self.action_space, action)])
        self._state = gym.spaces.flatten(self.observation_space, observation)
        reward = self.pwil.step(atom[: self.pwil.width])
        return (
            observation,
            reward,
            terminated,
            truncated or self.pwil.steps == self.pwil.horizon,
            info,
        )
