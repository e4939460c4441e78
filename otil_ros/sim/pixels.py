"""Gymnasium tasks whose observations are images."""

from typing import Any

import gymnasium as gym
import numpy as np

from otil_ros.arrays import Floats
from otil_ros.errors import OtilError


class Encoded(gym.ObservationWrapper[Floats, Any, Any]):
    """Shows a task through the encoder that was fitted to its demos."""

    def __init__(self, env: gym.Env[Any, Any], encoder: bytes) -> None:
        from otil_ros.vision.screen import Screen

        super().__init__(env)
        self._screen = Screen.from_bytes(encoder)
        if env.observation_space.dtype != np.uint8:
            raise OtilError(f"the demos have images, and the task {env.observation_space}")
        self._screen.require(env.observation_space.shape or ())
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (self._screen.width,), np.float64)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        self._read = self._screen.reader()
        return super().reset(seed=seed, options=options)

    def observation(self, observation: Any) -> Floats:
        return self._read(observation)


def make_task(name: str, arguments: dict[str, Any], encoder: bytes | None) -> gym.Env[Any, Any]:
    """As `gymnasium.make`. Atari's games need no registering, and end at their own frame limit."""
    if name.startswith("ALE/"):
        name, arguments = f"ale_py:{name}", {"max_episode_steps": 27_000, **arguments}
    env = gym.make(name, **arguments)
    return Encoded(env, encoder) if encoder else env
