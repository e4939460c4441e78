"""The reward that a set of demos defines. Scoring, the reward node and training all use it."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.demos.episode import Episode, Outcome
from otil_ros.demos.load import Demos
from otil_ros.demos.rest import pad
from otil_ros.rewards.distance import spread
from otil_ros.rewards.nearest import Nearest
from otil_ros.rewards.pwil import PWIL
from otil_ros.robot.spec import RewardSpec


@dataclass(frozen=True)
class Score:
    steps: int
    episode_return: float
    greedy_cost: float
    wasserstein: float

    def as_json(self) -> dict[str, float]:
        return {
            "steps": self.steps,
            "return": self.episode_return,
            "greedy_cost": self.greedy_cost,
            "wasserstein": self.wasserstein,
        }


class Objective:
    """PWIL on the demos, with the rules for episodes and demos that are not T steps long.

    With no robot file, the demos are pooled as in the paper, and T is `horizon` or else the
    length of the longest demo.
    """

    def __init__(self, demos: Demos, horizon: int | None = None, beta: float | None = None) -> None:
        self.layout = layout = demos.layout
        settings = layout.robot.reward if layout else RewardSpec(match="pooled", min_scale=0)
        self.demos = [self._at_rest(episode) for episode in demos.episodes]
        self.horizon = layout.robot.steps if layout else horizon or max(map(len, self.demos))
        self.alpha = settings.alpha
        beta = settings.beta if beta is None else beta
        groups = [episode.atoms for episode in self.demos]
        self.scale = spread(np.vstack(groups), settings.min_scale)
        if settings.match == "pooled":
            groups = [np.vstack(groups)]
        self.reward = Nearest(
            [PWIL(atoms, self.horizon, self.alpha, beta, self.scale) for atoms in groups]
        )
        # Rounded, so that two machines agree whatever their last bits.
        parts = [np.array([self.horizon, self.alpha, beta, *map(len, groups)]), self.scale, *groups]
        digest = hashlib.sha256(b"".join(part.astype(np.float32).tobytes() for part in parts))
        self.fingerprint = digest.hexdigest()[:16]

    @property
    def about(self) -> dict[str, Any]:
        return {"demos": [demo.name for demo in self.demos], "reward_fingerprint": self.fingerprint}

    def _at_rest(self, episode: Episode) -> Episode:
        return pad(episode, self.layout) if self.layout else episode

    def rewards(self, episode: Episode) -> Floats:
        """One reward for each step, from full capacity."""
        self.reward.reset()
        return np.array([self.reward.step(atom) for atom in episode.atoms])

    def total(self, rewards: Floats, outcome: Outcome) -> float:
        """An episode's return. A success is paid in full for the steps that it saved."""
        saved = max(self.horizon - len(rewards), 0) if outcome == Outcome.SUCCESS else 0
        return float(rewards.sum() + saved * self.alpha)

    def score(self, episode: Episode) -> Score:
        """The return, and the distances of the whole episode from the demos that it matched."""
        whole = self._at_rest(episode)
        paid = episode if episode.rewards is not None else whole
        earned = self.total(self.rewards(paid), episode.outcome)
        matched = self.reward.leader
        return Score(
            len(episode), earned, matched.greedy_cost(whole.atoms), matched.wasserstein(whole.atoms)
        )
