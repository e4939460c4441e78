"""The reward that a set of demos defines. Scoring, the reward node and training all use it."""

from dataclasses import dataclass

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.demos.episode import Episode, Outcome
from otil_ros.demos.load import Demos
from otil_ros.demos.rest import pad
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

    With no robot file, T is `horizon`, or else the length of the longest demo.
    """

    def __init__(self, demos: Demos, horizon: int | None = None, **overrides: float) -> None:
        self.layout = layout = demos.layout
        settings = layout.robot.reward if layout else RewardSpec(min_scale=0)
        self.demos = [self._at_rest(episode) for episode in demos.episodes]
        self.pwil = PWIL(
            np.vstack([episode.atoms for episode in self.demos]),
            layout.robot.steps if layout else horizon or max(map(len, self.demos)),
            **settings.model_dump() | overrides,
        )

    def _at_rest(self, episode: Episode) -> Episode:
        return pad(episode, self.layout) if self.layout else episode

    def rewards(self, episode: Episode) -> Floats:
        """One reward for each step, from full capacity."""
        self.pwil.reset()
        return np.array([self.pwil.step(atom) for atom in episode.atoms])

    def total(self, rewards: Floats, outcome: Outcome) -> float:
        """An episode's return. A success is paid in full for the steps that it saved."""
        saved = max(self.pwil.horizon - len(rewards), 0) if outcome == Outcome.SUCCESS else 0
        return float(rewards.sum() + saved * self.pwil.alpha)

    def score(self, episode: Episode) -> Score:
        """The return, and the distances of the whole episode from the demos."""
        whole = self._at_rest(episode)
        paid = episode if episode.rewards is not None else whole
        return Score(
            len(episode),
            self.total(self.rewards(paid), episode.outcome),
            self.pwil.greedy_cost(whole.atoms),
            self.pwil.wasserstein(whole.atoms),
        )
