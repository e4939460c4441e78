"""Runs a policy in a Gymnasium environment: for experience, or for the task's own verdict."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np

from otil_ros.arrays import Floats
from otil_ros.episodes.episode import Episode, Outcome
from otil_ros.policy.policy import Player, Policy
from otil_ros.robot.sampler import Transition

Env = gym.Env[Any, Any]


def _play(
    env: Env, act: Callable[[Floats], Floats], seed: int
) -> Iterator[tuple[Transition, float, bool, bool, dict[str, Any]]]:
    state, _ = env.reset(seed=seed)
    terminated = truncated = False
    while not (terminated or truncated):
        wish = act(state)
        next_state, reward, terminated, truncated, info = env.step(wish)
        yield (
            Transition(state, info.get("command", wish), next_state),
            float(reward),
            terminated,
            truncated,
            info,
        )
        state = next_state


class Simulator:
    """A source of experience. It drops the task's reward and success, so no learner sees them."""

    def __init__(self, env: Env, seed: int) -> None:
        self._env = env
        self._seed = seed
        self._version, self._count = -1, 0

    def collect(self, policy: Policy, most: int) -> list[Episode]:
        self._count = self._count + 1 if policy.version == self._version else 0
        self._version = policy.version
        # Seeded by the policy's version, a resumed run meets what it would have met.
        rng = np.random.default_rng([self._seed, policy.version, self._count])
        start = int(rng.integers(2**32, 2**62))  # Far above any seed that a user evaluates on.
        steps, outcome = [], Outcome.STOPPED
        for step, _, terminated, truncated, _ in _play(self._env, Player(policy, rng).act, start):
            steps.append(step)
            outcome = Outcome.FAILURE if terminated else Outcome.TIMEOUT if truncated else outcome
            if len(steps) == most:
                break
        return [replace(Episode.of(steps, outcome), policy=policy.version)]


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
        steps, rewards, ended, _, infos = zip(*_play(env, policy.act, start), strict=True)
        verdict = Outcome.SUCCESS if infos[-1].get("is_success") else Outcome.FAILURE
        result.episodes.append(Episode.of(steps, verdict if ended[-1] else Outcome.TIMEOUT))
        result.returns.append(sum(rewards))
        if "is_success" in infos[-1]:
            result.successes.append(bool(infos[-1]["is_success"]))
    return result
