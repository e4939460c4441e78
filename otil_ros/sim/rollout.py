"""Runs a policy in a Gymnasium environment, for the task's own verdict."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from otil_ros.arrays import Floats
from otil_ros.episodes.episode import Episode, Outcome
from otil_ros.policy.player import Player
from otil_ros.policy.policy import Policy
from otil_ros.robot.sampler import Transition
from otil_ros.vision.binding import Observer

Env = gym.Env[Any, Any]


class Acts(Protocol):
    def reset(self) -> None: ...

    def act(self, observation: Any, /) -> Floats: ...


def play(
    env: Env, player: Acts, seed: int
) -> Iterator[tuple[Transition, float, bool, bool, dict[str, Any]]]:
    """An episode keeps no images: only our encoder's numbers for them, if the player has one."""
    observe = Observer(player.policy.encoder) if isinstance(player, Player) else None

    def seen(observation: Any) -> tuple[Any, Floats]:
        observation = observe(observation) if observe else observation
        state = observation["state"] if isinstance(observation, dict) else observation
        return observation, np.asarray(state, np.float64)

    observation, state = seen(env.reset(seed=seed)[0])
    player.reset()
    terminated = truncated = False
    while not (terminated or truncated):
        action = player.act(observation)
        observation, reward, terminated, truncated, info = env.step(action)
        observation, next_state = seen(observation)
        step = Transition(state, info.get("command", action), next_state)
        yield step, float(reward), terminated, truncated, info
        state = next_state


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


def evaluate(env: Env, policy: Policy | Acts, episodes: int, seed: int) -> Evaluation:
    """The task's own returns, from the starts `seed`, `seed + 1` and so on, with no noise."""
    result, player = (
        Evaluation([], [], []),
        Player(policy) if isinstance(policy, Policy) else policy,
    )
    for start in range(seed, seed + episodes):
        steps, rewards, ended, _, infos = zip(*play(env, player, start), strict=True)
        verdict = Outcome.SUCCESS if infos[-1].get("is_success") else Outcome.FAILURE
        result.episodes.append(Episode.of(steps, verdict if ended[-1] else Outcome.TIMEOUT))
        result.returns.append(sum(rewards))
        if "is_success" in infos[-1]:
            result.successes.append(bool(infos[-1]["is_success"]))
    return result
