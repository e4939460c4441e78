"""The reward that a set of demos defines. Scoring, the reward node and training all use it."""

import hashlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.demos.load import Demos
from otil_ros.demos.rest import pad
from otil_ros.episodes.episode import Episode, Outcome
from otil_ros.rewards.distance import TooLarge, spread
from otil_ros.rewards.nearest import Nearest
from otil_ros.rewards.pwil import PWIL
from otil_ros.robot.file import validated
from otil_ros.robot.reward_spec import RewardSpec

# With no `beta` given, being one of the demos' steps out of place costs a factor of
# exp(-STRIDE_COST), within these limits. Jerky motion thus gets a broad reward.
STRIDE_COST, BETA_RANGE = 1.0, (1.5, 4.0)


@dataclass(frozen=True)
class Score:
    steps: int
    episode_return: float
    greedy_cost: float
    wasserstein: float | None
    """None past the exact solver's limit."""

    def as_json(self) -> dict[str, float | None]:
        return {
            "steps": self.steps,
            "return": self.episode_return,
            "greedy_cost": self.greedy_cost,
            "wasserstein": self.wasserstein,
        }


@dataclass(frozen=True)
class Matches:
    """For each step of an episode: its reward, and the step of a demo that it was matched to."""

    rewards: Floats
    demos: Indices
    steps: Indices
    gaps: Floats
    """How far each coordinate was from that step's, in the distance's units."""


class Objective:
    """PWIL on the demos, with the rules for episodes and demos that are not T steps long.

    `overrides` replace keys of the robot file's `reward`. With no robot file, the demos are
    pooled as in the paper, and T is `horizon` or else the length of the longest demo.
    """

    def __init__(
        self, demos: Demos, horizon: int | None = None, overrides: dict[str, Any] | None = None
    ) -> None:
        self.layout = layout = demos.layout
        given = layout.robot.reward if layout else RewardSpec(match="pooled", min_scale=0)
        self.settings = settings = validated(
            RewardSpec, given.model_dump() | (overrides or {}), "a setting"
        )
        self.alpha = settings.alpha
        self.horizon = layout.robot.steps if layout else horizon or max(map(len, demos.episodes))
        self.demos = [self._at_rest(demo)[:: settings.subsample] for demo in demos.episodes]
        self.has_actions = demos.widths[1] > 0
        self.state_only = settings.state_only or not self.has_actions
        self.ends_early = any(demo.outcome == Outcome.SUCCESS for demo in self.demos)

        groups = [self.atoms(demo) for demo in self.demos]
        scale = spread(np.vstack(groups), settings.min_scale)
        self.stride = _stride(self.demos, scale)
        """The size of the demos' typical step, in their deviations."""
        self.beta = settings.beta or round(
            float(np.clip(STRIDE_COST / self.stride, *BETA_RANGE)), 2
        )
        if not settings.standardise:
            scale = np.ones_like(scale)
        if layout:
            weights = layout.weights[: len(scale)]
            scale = scale * math.sqrt(np.mean(weights**2)) / weights
        self.scale = scale
        if settings.match == "pooled":
            groups = [np.vstack(groups)]
        self._reward = Nearest(
            [
                PWIL(atoms, self.horizon, self.alpha, self.beta, scale, settings.capacity)
                for atoms in groups
            ]
        )
        # Rounded, so that two machines agree whatever their last bits.
        head = np.array([self.horizon, self.alpha, self.beta, settings.capacity, *map(len, groups)])
        data = b"".join(part.astype(np.float32).tobytes() for part in (head, scale, *groups))
        self.fingerprint = hashlib.sha256(data).hexdigest()[:16]

    def _at_rest(self, episode: Episode) -> Episode:
        return pad(episode, self.layout) if self.layout else episode

    def atoms(self, episode: Episode) -> Floats:
        return episode.states if self.state_only else episode.atoms

    def reset(self) -> None:
        self._reward.reset()

    def step(self, state: Floats, action: Floats) -> float:
        return self._reward.step(state if self.state_only else np.concatenate([state, action]))

    def rewards(self, episode: Episode) -> Floats:
        """One reward for each step, from full capacity."""
        self.reset()
        return np.array([self._reward.step(atom) for atom in self.atoms(episode)])

    def total(self, rewards: Floats, outcome: Outcome) -> float:
        """An episode's return. A success is paid in full for the steps that it saved."""
        saved = max(self.horizon - len(rewards), 0) if outcome == Outcome.SUCCESS else 0
        return float(rewards.sum() + saved * self.alpha)

    def merit(self, episode: Episode) -> float:
        """Ranks scored episodes: by return; or by distance, in a task that the demos finish.

        There, a return would favour putting off the end. An episode that was stopped early is
        taken to go on as it went.
        """
        assert episode.rewards is not None
        if self.ends_early:
            atoms = self.atoms(episode)
            return -min(coupling.greedy_cost(atoms) for coupling in self._reward.couplings)
        if episode.outcome == Outcome.STOPPED:
            return float(episode.rewards.mean() * self.horizon)
        return self.total(episode.rewards, episode.outcome)

    def distance(self, rewards: Floats) -> float:
        """The mean distance that the steps were paid for, in the demos' deviations."""
        paid = np.log(np.maximum(rewards[: self.horizon] / self.alpha, 1e-300))
        return float(-paid.mean() / self.beta)

    def matches(self, episode: Episode) -> Matches:
        paid = episode if episode.rewards is not None else self._at_rest(episode)
        rewards, atoms = self.rewards(paid)[: self.horizon], self.atoms(paid)[: self.horizon]
        couplings, leader = self._reward.couplings, self._reward.leader
        found = leader.matches(atoms) + sum(c.size for c in couplings[: couplings.index(leader)])
        firsts = np.cumsum([0, *map(len, self.demos)])
        demos = np.searchsorted(firsts, found, side="right") - 1
        gaps = np.abs(atoms - np.vstack([self.atoms(demo) for demo in self.demos])[found])
        steps = (found - firsts[demos]) * self.settings.subsample
        return Matches(rewards, demos, steps, gaps / self.scale)

    def score(self, episode: Episode) -> Score:
        """The return, and the distances of the whole episode from the demos that it matched."""
        return self.measure(episode, self.earn(episode), self.leader)

    def earn(self, episode: Episode) -> float:
        """Pay the episode from full capacity, and give its return."""
        paid = episode if episode.rewards is not None else self._at_rest(episode)
        return self.total(self.rewards(paid), episode.outcome)

    @property
    def leader(self) -> PWIL:
        """The coupling that has paid most since the last reset."""
        return self._reward.leader

    def measure(self, episode: Episode, earned: float, matched: PWIL) -> Score:
        """The slow part of `score`. It changes nothing, so any thread may run it."""
        atoms = self.atoms(self._at_rest(episode))
        try:
            exact = matched.wasserstein(atoms)
        except TooLarge:
            exact = None
        return Score(len(episode), earned, matched.greedy_cost(atoms), exact)


def _stride(demos: list[Episode], scale: Floats) -> float:
    changes = np.vstack([demo.next_states - demo.states for demo in demos])
    return max(math.sqrt(np.mean((changes / scale[: changes.shape[1]]) ** 2)), 1e-9)
