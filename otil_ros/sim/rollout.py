"""Runs a policy in a Gymnasium environment: for experience, or for the task's own verdict."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from otil_ros.arrays import Floats
from otil_ros.demos.episode import Episode, Outcome
from otil_ros.policy.policy import Explorer, Policy
from otil_ros.robot.sampler import Transition

Env = gym.Env[Any, Any]


def _play(
    env: Env, act: Callable[[Floats], Floats], seed: int
) -> Iterator[tuple[Transition, float, bool, dict[str, Any]]]:
    state, _ = env.reset(seed=seed)
    terminated = truncated = False
    while not (terminated or truncated):
        wish = act(state)
        next_state, reward, terminated, truncated, info = env.step(wish)
        yield (
            Transition(state, info.get("command", wish), next_state),
            float(reward),
            terminated,
            info,
        )
        state = next_state


class Simulator:
    """A source of experience. It drops the task's reward and success, so no learner sees them."""

    def __init__(self, env: Env, seed: int) -> None:
        self._env = env
        self._rng = np.random.default_rng(seed)

    def collect(self, policy: Policy, most: int) -> list[Episode]:
        # Training starts are drawn far above any seed that a user would evaluate on.
        seed = int(self._rng.integers(2**32, 2**62))
        steps = []
        for step, _, terminated, _ in _play(self._env, Explorer(policy, self._rng).act, seed):
            steps.append(step)
            if terminated or len(steps) == most:
                break
        return [Episode.of(steps, Outcome.FAILURE if terminated else Outcome.TIMEOUT)]


@dataclass(frozen=True)
class Evaluation:
    episodes: list[Episode]
    returns: list[float]
    successes: list[bool]
    """Empty if the task does not define success."""

    @property
    def success_rate(self) -> float:
        return float(np.mean(self.successes))

    def as_json(self) -> dict[str, Any]:
        success = {"success_rate": self.success_rate} if self.successes else {}
        return {"mean_return": float(np.mean(self.returns)), **success, "returns": self.returns}


def evaluate(env: Env, policy: Policy, episodes: int, seed: int) -> Evaluation:
    """The task's own returns, from the starts `seed`, `seed + 1` and so on, with no noise."""
    result = Evaluation([], [], [])
    for start in range(seed, seed + episodes):
        steps, rewards, _, infos = zip(*_play(env, policy.act, start), strict=True)
        result.episodes.append(Episode.of(steps))
        result.returns.append(sum(rewards))
        if "is_success" in infos[-1]:
            result.successes.append(bool(infos[-1]["is_success"]))
    return result
